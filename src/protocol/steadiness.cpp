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
  double allowed_s = usual_s;
  if (others.size() >= 4) {
    const double spread_s = quantile_of(others, 0.8) - quantile_of(others, 0.2);
    allowed_s = std::clamp(10 * spread_s, 0.2 * usual_s, usual_s);
  }
  if (*slowest - usual_s <= std::max(2.0, allowed_s)) return std::nullopt;
  return Stall{index, *slowest, usual_s};
}

std::optional<double> swing_error_percent(std::span<const PowerSample> trace) {
  constexpr std::size_t parts = 4;
  if (trace.size() < 2 * parts) return std::nullopt;
  std::vector<double> means;
  for (std::size_t part = 0; part < parts; ++part) {
    const std::size_t first = part * trace.size() / parts;
    means.push_back(mean_watts(trace.subspan(first, ((part + 1) * trace.size() / parts) - first)));
  }
  return 100 * 2 * standard_deviation(means) / std::sqrt(parts) / mean(means);
}

}  // namespace ecocompute
