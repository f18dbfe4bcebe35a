// The blocks of energy.json that record the conditions of a run.
#pragma once

#include "base/json.hpp"
#include "model/session.hpp"

namespace ecocompute {

/// Describes the software of the run's arm.
Json software_block(const Session& session, const Run& run);
Json engine_block(const Session& session, const Run& run);
Json thermal_block(const Session& session, const Run& run);
Json environment_block(const Session& session, const Run& run);
Json quality_block(const Session& session, const Run& run);

}  // namespace ecocompute
