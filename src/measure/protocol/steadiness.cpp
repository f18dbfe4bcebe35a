#include "measure/protocol/steadiness.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "analysis/statistics.hpp"
#include "measure/protocol/cooldown.hpp"
#include "model/trace.hpp"

namespace ecocompute {

std::optional<Stall> find_stall(std::span<const double> generation_s, std::size_t first_judged) {
  if (generation_s.size() < 2 || first_judged >= generation_s.size()) return std::nullopt;
  const auto slowest = std::ranges::max_element(generation_s.subspan(first_judged));
  const auto index = static_cast<std::size_t>(slowest - generation_s.begin());
  std::vector<double> others(generation_s.begin(), generation_s.end());
  others.erase(others.begin() + static_cast<long>(index));
  const double usual_s = median(others);

  // Twice as long is a stall anywhere. Less is one where the others show how little they vary.
  const double spread_s = sample_quantile(others, 0.8) - sample_quantile(others, 0.2);
  const double allowed_s =
      std::clamp(10 * spread_s, (others.size() >= 4 ? 0.2 : 0.5) * usual_s, usual_s);
  if (*slowest - usual_s <= std::max(2.0, allowed_s)) return std::nullopt;
  return Stall{index, *slowest, usual_s};
}

std::optional<double> swing_error_percent(std::span<const PowerSample> trace,
                                          std::size_t generations) {
  constexpr std::size_t most_parts = 4;
  if (trace.size() < 2 * most_parts) return std::nullopt;
  const std::size_t steps = generations >= 2 ? generations : most_parts;
  const std::size_t parts = std::min(steps, most_parts);
  const auto start_of = [&](std::size_t part) {
    return part * steps / parts * trace.size() / steps;
  };
  std::vector<double> means;
  for (std::size_t part = 0; part < parts; ++part) {
    means.push_back(mean_watts(trace.subspan(start_of(part), start_of(part + 1) - start_of(part))));
  }
  return 100 * 2 * standard_deviation(means) / std::sqrt(parts) / mean(means);
}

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
    const CardLevel from = summarize_readings(earlier, device);
    const CardLevel to = summarize_readings(later, device);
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
