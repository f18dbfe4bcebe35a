#include "protocol/plateau.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "stats/summary.hpp"

namespace ecocompute {

std::optional<double> plateau_c(std::span<const StateReading> states) {
  constexpr double spacing_s = 2;
  constexpr double band_c = 2;
  constexpr std::size_t needed = 3;

  std::vector<double> temperatures;
  double latest_s = HUGE_VAL;
  for (auto state = states.rbegin(); state != states.rend() && temperatures.size() < needed;
       ++state) {
    const auto temperature = state->temperature_c();
    if (!temperature || state->t_s > latest_s) continue;
    temperatures.push_back(*temperature);
    latest_s = state->t_s - spacing_s;
  }
  if (temperatures.size() < needed) return std::nullopt;
  const auto [lowest, highest] = std::ranges::minmax(temperatures);
  if (highest - lowest > band_c) return std::nullopt;
  return mean(temperatures);
}

}  // namespace ecocompute
