// Which arms a plan has, and which engine runs them.
#pragma once

#include "core/arguments.hpp"
#include "core/plan.hpp"
#include "io/env.hpp"

namespace ecocompute {

/// Sets `plan.engine` and `plan.arms` from --engine, --precision, --baseline, --arm, --arm-option,
/// --arm-start and --arm-model. What `plan` already has stays unless those flags name it. Throws a
/// usage error.
void read_arms(const Arguments& arguments, Plan& plan, const Env& env);

/// Refuses a precision that neither we nor the engine, which lists `offered`, can make. One that
/// only the engine knows takes the engine's spelling; the arm's label stays as typed.
void check_precisions(Plan& plan, const std::vector<std::string>& offered);

}  // namespace ecocompute
