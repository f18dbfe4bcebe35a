// What `optimize` prints: the best configuration within the user's limits, or what serving a given
// request rate would take.
#pragma once

#include <string>

#include "advice/optimizer.hpp"
#include "analysis/demand.hpp"
#include "base/json.hpp"

namespace ecocompute {

/// The limits, a table of the best candidates, and the verdict last. There is at least one
/// candidate.
std::string optimization_text(const Optimization& optimization);

// The replicas and the yearly energy that serving a given request rate would take, as text and as
// JSON. Both list the assumptions.

std::string provision_text(const Session& session, const Provision& provision);
Json provision_to_json(const Session& session, const Provision& provision);

}  // namespace ecocompute
