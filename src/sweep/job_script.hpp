// The batch script of a sweep's job array, and the user's own sbatch options in it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/env.hpp"

namespace ecocompute {

/// The files in an array's folder. Task N measures the cell on line N + 1 of the list.
inline constexpr const char* kJobScriptName = "job.sh";
inline constexpr const char* kJobCellsName = "cells.txt";
inline constexpr const char* kJobPlanName = "plan.json";

/// Each item is what would follow #SBATCH. Throws a usage error for one that the sweep must set.
void check_sbatch_options(const std::vector<std::string>& options);

/// The text of the batch script, whose jobs run this same executable. Both paths must be absolute.
std::string job_script(const fs::path& array_folder, const fs::path& out,
                       const std::vector<std::string>& options, bool check_fit, const Env& env);

}  // namespace ecocompute
