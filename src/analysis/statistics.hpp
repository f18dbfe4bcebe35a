// Means, spreads, slopes and Student's t. A function of values needs at least one, unless it says
// otherwise.
#pragma once

#include <optional>
#include <span>

namespace ecocompute {

double mean(std::span<const double> values);
/// The value that `share` of the others lie below, rounding towards the lowest.
double sample_quantile(std::span<const double> values, double share);
/// With an even number of values, this is the lower of the middle two.
inline double median(std::span<const double> values) { return sample_quantile(values, 0.5); }
/// The values must be positive.
double geometric_mean(std::span<const double> values);
/// The sample standard deviation, of two values or more.
double standard_deviation(std::span<const double> values);

/// The least-squares slope of `y` on `x`; nothing unless `x` varies.
std::optional<double> slope(std::span<const double> x, std::span<const double> y);

// Student's t distribution.

/// The value below which `probability` of the distribution lies.
double student_t_quantile(double probability, double degrees_of_freedom);

/// How many standard errors a two-sided 95% interval reaches to each side.
inline double t_95(double degrees_of_freedom) {
  return student_t_quantile(0.975, degrees_of_freedom);
}

}  // namespace ecocompute
