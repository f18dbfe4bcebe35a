// A session's results as Measurements.
#pragma once

#include <vector>

#include "core/session.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// The server fell behind the rate, so its figures are those of a lower one.
inline constexpr const char* kSaturatedFlag = "saturated";

/// With that arm's own stack, engine, options and power limit.
record::Conditions conditions_of(const Session& session, const Arm& arm);

record::Measurement measurement_of(const Session& session, const ArmResult& result);

/// With the level among its conditions. A workload has no one length, and is named in the options.
record::Measurement measurement_of(const Session& session, const LoadLevel& level,
                                   const LoadResult& result);

/// One for each arm that has a figure, the baseline included; under load, at each level.
std::vector<record::Measurement> measurements_of(const Session& session);

}  // namespace ecocompute
