// The replicas and the yearly energy that serving a given request rate would take, as text and as
// JSON. Both list the assumptions.
#pragma once

#include <string>

#include "core/json.hpp"
#include "stats/demand.hpp"

namespace ecocompute {

std::string provision_text(const Session& session, const Provision& provision);
Json provision_to_json(const Session& session, const Provision& provision);

}  // namespace ecocompute
