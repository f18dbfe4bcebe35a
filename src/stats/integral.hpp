// The energy and the mean power of a trace.
#pragma once

#include <span>

#include "core/trace.hpp"
#include "core/units.hpp"

namespace ecocompute {

/// One step of the rule trapezoid-csv-v1. Validators recompute the sum to a microjoule, so the
/// order of the operations is part of the format.
constexpr double trapezoid(const PowerSample& from, const PowerSample& to) {
  return ((from.watts + to.watts) / 2) * (to.t_s - from.t_s);
}

/// The energy from the first sample to the last, with nothing added at either edge.
Joules integrate(std::span<const PowerSample> samples);

/// The plain mean of one sample or more, not weighted by time.
double mean_watts(std::span<const PowerSample> samples);

}  // namespace ecocompute
