// What is checked and told to the user before the first run: what will be measured, how long it
// will take, what weakens the result, and which cards are unused or unmetered.
#pragma once

#include <string>
#include <vector>

#include "core/session.hpp"

namespace ecocompute {

std::vector<std::string> briefing(const Session& session, double expected_seconds);

/// Warnings about settings of the plan that weaken the result.
std::vector<std::string> plan_warnings(const Session& session);

}  // namespace ecocompute
