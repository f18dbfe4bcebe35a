// A session's results as Measurements.
#pragma once

#include <vector>

#include "core/session.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// Under that arm's own stack, engine, options and power limit.
record::Measurement measurement_of(const Session& session, const ArmResult& result);

/// One for each arm that has a figure, the baseline included.
std::vector<record::Measurement> measurements_of(const Session& session);

}  // namespace ecocompute
