// Means, spreads, slopes and Student's t. A function of values needs at least one, unless it says
// otherwise.
#pragma once

#include <optional>
#include <span>

namespace ecocompute {

double mean(std::span<const double> values);
/// The value that `share` of the others lie below, rounding towards the lowest.
double quantile_of(std::span<const double> values, double share);
/// With an even number of values, this is the lower of the middle two.
inline double median(std::span<const double> values) { return quantile_of(values, 0.5); }
/// The values must be positive.
double geometric_mean(std::span<const double> values);
/// The sample standard deviation, of two values or more.
double standard_deviation(std::span<const double> values);

/// The least-squares slope of `y` on `x`; nothing unless `x` varies.
std::optional<double> slope(std::span<const double> x, std::span<const double> y);

}  // namespace ecocompute
