#include "render/text/wall_energy.hpp"

#include <fmt/format.h>

#include <cmath>

#include "render/numbers.hpp"

namespace ecocompute {

std::string wall_sentence(const std::optional<WallFigures>& wall, EnergyVerdict verdict,
                          std::optional<double> host_watts) {
  if (!wall || !wall->delta_percent || !host_watts) return "";
  const std::string size = format_points(std::abs(*wall->delta_percent));
  std::string finding = "changes energy by " + format_percent(wall->delta_percent);
  if (verdict == EnergyVerdict::saves) finding = "saves " + size + "%";
  if (verdict == EnergyVerdict::costs) finding = "costs " + size + "% more";
  if (wall->confidence_interval) finding += " (" + format_interval(wall->confidence_interval) + ")";
  return fmt::format(" At the wall, with {:g} W for the rest of the machine, it {}.", *host_watts,
                     finding);
}

std::string break_even_sentence(std::optional<double> break_even_host_watts,
                                std::optional<double> delta_percent) {
  if (!break_even_host_watts || *break_even_host_watts >= kCommonHostWatts) return "";
  const bool saves_on_card = delta_percent < 0;
  return fmt::format(
      " It is {}, so it {} energy at the wall if the rest of the machine draws over {:.0f} W.",
      saves_on_card ? "slower" : "faster", saves_on_card ? "costs" : "saves",
      *break_even_host_watts);
}

std::string break_even_sentence(const Session& session, const Measurement& result) {
  // With --host-watts the user has said that the command's meter leaves something out.
  if (result.is_withheld() || (session.sensor.is_command() && !result.wall)) return "";
  return break_even_sentence(
      result.comparison.timing->break_even_host_watts,
      result.answers ? result.answers->delta_percent : result.comparison.delta_percent);
}

}  // namespace ecocompute
