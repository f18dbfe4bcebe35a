// --arm-option: what one arm sets otherwise than its plan.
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

/// From LABEL:KEY=VALUE, with the key and a choice in their one spelling. Throws a usage error.
ArmOption parse_arm_option(const std::string& typed);

/// A worker's command, a Python or a stack says which engine is meant.
void imply_engine(const Plan& plan, Arm& arm);

/// Throws a usage error for an option that the arm's engine cannot honour.
void check_arm_options(const Plan& plan, const Arm& arm);

}  // namespace ecocompute
