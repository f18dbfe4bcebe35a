// One measurement reaches us in many forms: a session, its reports, a table, a published row.
// Superseded by the store, which finds copies itself.
#pragma once

#include "evidence/observation.hpp"

namespace ecocompute {

/// Formats round energy differently; copies lie within this many joules per token.
inline constexpr double kCopyTolerance = 6e-6;

/// Whether the two are the same measurement: the same figures, and nothing that tells them apart.
bool is_same_measurement(const Observation& a, const Observation& b);

/// Whether `row` is a published row, or one of the runs that a published row is the mean of.
bool is_copy_of_published(const Observation& row, const Observation& published);

}  // namespace ecocompute
