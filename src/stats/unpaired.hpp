// The change between two sessions, whose repeats do not pair and whose level drifts from day to
// day.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace ecocompute {

/// How far, in logarithms, an interval reaches to each side of the ratio of two geometric means:
/// Welch's, with `drift` as one more deviation of each. Nothing unless both have two values.
/// It is a 95% interval, widened where `changes` are judged together, so that chance makes one of
/// them a rise in under 5% of comparisons.
std::optional<double> unpaired_reach(std::span<const double> before, std::span<const double> after,
                                     double drift, std::size_t changes);

}  // namespace ecocompute
