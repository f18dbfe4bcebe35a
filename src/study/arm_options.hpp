// --arm-option: the settings in which one arm differs from its plan.
#pragma once

#include <string>
#include <vector>

#include "core/plan.hpp"

namespace ecocompute {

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
