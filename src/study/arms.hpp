// A plan's arms, which are the configurations that it compares: which there are, which engine runs
// each, and their own options.
#pragma once

#include "core/plan.hpp"
#include "io/env.hpp"
#include "record/settings.hpp"

namespace ecocompute {

/// Sets `plan.engine` and `plan.arms` from the settings of the request that give the arms. What
/// `plan` already has stays unless those name it. Throws a usage error.
void read_arms(const PlanRequest& request, Plan& plan, const Env& env);

/// Refuses a precision that neither we nor the engine, which lists `offered`, can make. One that
/// only the engine knows takes the engine's spelling; the arm's label stays as typed.
void check_precisions(Plan& plan, const std::vector<std::string>& offered);

}  // namespace ecocompute
