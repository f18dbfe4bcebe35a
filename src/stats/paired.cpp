#include "stats/paired.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "stats/student_t.hpp"
#include "stats/summary.hpp"

namespace ecocompute {
namespace {

/// The half-width, in logarithms, that an interval with this spread has for a single pair.
double half_width_of_one(std::span<const double> ratios) {
  std::vector<double> logs(ratios.size());
  std::ranges::transform(ratios, logs.begin(), [](double ratio) { return std::log(ratio); });
  return t_95(static_cast<double>(logs.size() - 1)) * standard_deviation(logs);
}

}  // namespace

RatioEstimate estimate_ratio(std::span<const double> ratios, std::optional<int> pilot) {
  const double ratio = geometric_mean(ratios);
  if (ratios.size() < 2) return {ratio, std::nullopt};
  const std::size_t spread_from =
      pilot && *pilot >= 2 ? std::min<std::size_t>(*pilot, ratios.size()) : ratios.size();
  const double factor = std::exp(half_width_of_one(ratios.first(spread_from)) /
                                 std::sqrt(static_cast<double>(ratios.size())));
  return {ratio, Interval{ratio / factor, ratio * factor}};
}

std::optional<Interval> percent_interval(const std::optional<Interval>& ratios) {
  if (!ratios) return std::nullopt;
  return Interval{percent_change(ratios->low), percent_change(ratios->high)};
}

int repeats_needed(std::span<const double> pilot_ratios, double half_width_points, int most) {
  // An interval of ±h in logarithms is ratio × sinh(h) to each side, on average.
  const double allowed = std::asinh(half_width_points / (100 * geometric_mean(pilot_ratios)));
  const double needed = std::ceil(std::pow(half_width_of_one(pilot_ratios) / allowed, 2));
  return std::max(static_cast<int>(pilot_ratios.size()),
                  static_cast<int>(std::min<double>(needed, most)));
}

}  // namespace ecocompute
