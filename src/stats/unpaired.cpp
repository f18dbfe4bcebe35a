#include "stats/unpaired.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "stats/student_t.hpp"
#include "stats/summary.hpp"

namespace ecocompute {
namespace {

/// The chance of a false rise among all changes. It is below 5%, as Welch's degrees of freedom are
/// approximate.
constexpr double kFalseAlarms = 0.04;
constexpr double kMostDegreesOfFreedom = 1e6;

}  // namespace

std::optional<double> unpaired_reach(std::span<const double> before, std::span<const double> after,
                                     double drift, std::size_t changes) {
  if (before.size() < 2 || after.size() < 2) return std::nullopt;
  double variance = 2 * drift * drift;
  // The drift is given, not estimated, so it adds nothing here.
  double doubt_about_variance = 0;
  for (const std::span<const double> values : {before, after}) {
    std::vector<double> logs(values.size());
    std::ranges::transform(values, logs.begin(), [](double value) { return std::log(value); });
    const auto n = static_cast<double>(logs.size());
    const double of_mean = std::pow(standard_deviation(logs), 2) / n;
    variance += of_mean;
    doubt_about_variance += of_mean * of_mean / (n - 1);
  }
  if (variance == 0) return 0;
  const double freedom =
      std::min(variance * variance / doubt_about_variance, kMostDegreesOfFreedom);
  const double tail = std::min(0.025, kFalseAlarms / static_cast<double>(changes));
  return student_t_quantile(1 - tail, freedom) * std::sqrt(variance);
}

}  // namespace ecocompute
