// What a dry run can tell of a cell's files, without fetching or starting anything.
#pragma once

#include <optional>
#include <string>

#include "core/plan.hpp"
#include "io/env.hpp"

namespace ecocompute {

/// The first file that the plan names and that is not there.
std::optional<std::string> missing_input(const Plan& plan, const Env& env);

}  // namespace ecocompute
