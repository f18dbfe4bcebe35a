// Observations as JSON, CSV and flat reports. `import` reads the last two back.
// Superseded by the Measurements of record/measurement.hpp.
#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "evidence/observation.hpp"
#include "report/flat_report.hpp"

namespace ecocompute {

/// With the key names of a session's `results`.
Json observation_to_json(const Observation& row);
std::string observations_to_csv(const std::vector<Observation>& rows);
FlatReport flat_report_of(const Observation& row);

}  // namespace ecocompute
