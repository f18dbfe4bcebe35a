// Figures that were rounded before they were written, as the ranges that they came from.
#pragma once

#include <cmath>

#include "core/units.hpp"

namespace ecocompute {

/// Every number that rounds to `value`, and a hair more for binary arithmetic.
inline Interval before_rounding(double value, int decimals) {
  const double half = (0.5 * std::pow(10.0, -decimals)) + 1e-9 + (1e-14 * std::abs(value));
  return {value - half, value + half};
}

/// Divides two positive ranges. The result has no upper bound if the divisor may have been zero.
inline Interval quotient(const Interval& dividend, const Interval& divisor) {
  return {dividend.low / divisor.high, divisor.low > 0 ? dividend.high / divisor.low : HUGE_VAL};
}

constexpr Interval scaled(const Interval& range, double factor) {
  return {range.low * factor, range.high * factor};
}

/// Widens the range to each side, first by a share of itself and then by `margin`.
constexpr Interval widened(const Interval& range, double share, double margin = 0) {
  return {(range.low * (1 - share)) - margin, (range.high * (1 + share)) + margin};
}

/// False if either holds a NaN, so that overflow fails a check and never passes it.
constexpr bool overlap(const Interval& a, const Interval& b) {
  return a.low <= b.high && b.low <= a.high;
}

}  // namespace ecocompute
