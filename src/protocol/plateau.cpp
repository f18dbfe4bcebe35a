#include "protocol/plateau.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "protocol/idle.hpp"
#include "stats/summary.hpp"

namespace ecocompute {
namespace {

constexpr double kSpacingS = 10;

}  // namespace

bool load_is_level(std::span<const StateReading> states) {
  if (states.empty() || seconds_spanned(states) < 2 * kSpacingS) return false;
  const Readings both = last_seconds(states, 2 * kSpacingS);
  const Readings later = last_seconds(both, kSpacingS);
  const Readings earlier = both.first(both.size() - later.size());
  if (earlier.empty()) return false;
  const auto moved = [](std::optional<double> from, std::optional<double> to) {
    return from && to && std::abs(*to - *from) > 0.05 * *from;
  };
  for (std::size_t device = 0; device < later.back().devices.size(); ++device) {
    const CardLevel from = level_of(earlier, device);
    const CardLevel to = level_of(later, device);
    if (moved(from.watts, to.watts) || moved(from.sm_mhz, to.sm_mhz)) return false;
  }
  return true;
}

std::optional<double> plateau_c(std::span<const StateReading> states) {
  constexpr double band_c = 2;
  constexpr std::size_t needed = 3;

  std::vector<double> temperatures;
  double latest_s = HUGE_VAL;
  for (auto state = states.rbegin(); state != states.rend() && temperatures.size() < needed;
       ++state) {
    const auto temperature = state->temperature_c();
    if (!temperature || state->t_s > latest_s) continue;
    temperatures.push_back(*temperature);
    latest_s = state->t_s - kSpacingS;
  }
  if (temperatures.size() < needed || !load_is_level(states)) return std::nullopt;
  const auto [lowest, highest] = std::ranges::minmax(temperatures);
  if (highest - lowest > band_c) return std::nullopt;
  // Three readings also agree across a peak, on the way up and on the way down.
  for (const StateReading& state : last_seconds(states, 2 * kSpacingS)) {
    if (state.temperature_c() > highest + band_c) return std::nullopt;
  }
  return mean(temperatures);
}

}  // namespace ecocompute
