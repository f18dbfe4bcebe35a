// The change between two sessions, whose repeats do not pair and whose level drifts from day to
// day.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace ecocompute {

/// The half-width, in logarithms, of Welch's interval for the ratio of two geometric means. `drift`
/// is a further standard deviation of each session. The result is absent unless both have two
/// values or more. It is a 95% interval, widened where several `changes` are judged together, so
/// that chance makes one of them a rise in under 5% of comparisons.
std::optional<double> unpaired_reach(std::span<const double> before, std::span<const double> after,
                                     double drift, std::size_t changes);

}  // namespace ecocompute
