// A plan's arms, which are the configurations that it compares: which there are, which engine runs
// each, and their own options.
#pragma once

#include <string>
#include <vector>

#include "base/env.hpp"
#include "model/plan.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {

/// Sets `plan.engine` and `plan.arms` from the settings of the request that give the arms. What
/// `plan` already has stays unless those name it. Throws a usage error.
void read_arms(const PlanRequest& request, Plan& plan, const Env& env);

/// Refuses a precision that neither we nor the engine, which lists `offered`, can make. One that
/// only the engine knows takes the engine's spelling; the arm's label stays as typed.
void check_precisions(Plan& plan, const std::vector<std::string>& offered);

// --arm-option: the settings in which one arm differs from its plan.

struct ArmOption {
  std::string label;
  std::string key;
  std::string value;
};

/// Parses LABEL:KEY=VALUE, and normalizes the spelling of the key and the value. Throws a usage
/// error.
ArmOption parse_arm_option(const std::string& typed);

/// Sets the arm's engine where another option implies it: a worker's command, a Python or a stack.
void imply_engine(const Plan& plan, Arm& arm);

/// Throws a usage error for an option that the arm's engine cannot honour.
void check_arm_options(const Plan& plan, const Arm& arm);

}  // namespace ecocompute
