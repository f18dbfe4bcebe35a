#include "protocol/steadiness.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "stats/integral.hpp"
#include "stats/summary.hpp"

namespace ecocompute {

std::optional<Stall> find_stall(std::span<const double> generation_s, std::size_t first_judged) {
  if (generation_s.size() < 2 || first_judged >= generation_s.size()) return std::nullopt;
  const auto slowest = std::ranges::max_element(generation_s.subspan(first_judged));
  const auto index = static_cast<std::size_t>(slowest - generation_s.begin());
  std::vector<double> others(generation_s.begin(), generation_s.end());
  others.erase(others.begin() + static_cast<long>(index));
  const double usual_s = median(others);

  // Twice as long is a stall anywhere. Less is one where the others show how little they vary.
  const double spread_s = quantile_of(others, 0.8) - quantile_of(others, 0.2);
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

}  // namespace ecocompute
