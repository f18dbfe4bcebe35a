// What `optimize --demand` prints: the replicas that a demand takes, and their year's energy and
// cost. A measured fleet and a modelled one have one form, and each lists its assumptions.
#pragma once

#include <string>

#include "advice/fleet.hpp"
#include "analysis/demand.hpp"
#include "base/json.hpp"
#include "render/text/screen.hpp"

namespace ecocompute {

std::string provision_text(const Session& session, const Provision& provision,
                           const Terminal& terminal = {}, Detail detail = Detail::plain);
Json provision_to_json(const Session& session, const Provision& provision);

/// The text has the command that would check the recommended fleet.
std::string provision_text(const FleetPlan& plan, const Terminal& terminal = {},
                           Detail detail = Detail::plain);
Json provision_to_json(const FleetPlan& plan);

}  // namespace ecocompute
