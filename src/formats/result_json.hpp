// A session's results as session.json has them. Those of a fixed batch are under "results", and
// those under load are under "loads", with other keys.
#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"
#include "model/session.hpp"

namespace ecocompute {

/// Where a finished session keeps the result's flat report, relative to its folder. A result
/// without a change in energy has none.
std::optional<std::string> report_path(const Session& session, const Measurement& result);

Json result_to_json(const Session& session, const Measurement& result);

/// The values of the keys "results" and "loads".
Json results_to_json(const Session& session);
Json loads_to_json(const Session& session);

/// Takes the figures from the file, and their conditions from the rest of `session`, which must
/// have been read. Throws invalid_input unless there is a result for each level and arm.
void read_results(const Json& file, Session& session);

}  // namespace ecocompute
