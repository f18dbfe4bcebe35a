// What the user is told before the first run: what, how long, and how much it can be worth.
#pragma once

#include <string>
#include <vector>

#include "core/session.hpp"

namespace ecocompute {

std::vector<std::string> briefing(const Session& session, double expected_seconds);

/// What in the plan itself weakens the result.
std::vector<std::string> plan_warnings(const Session& session);

}  // namespace ecocompute
