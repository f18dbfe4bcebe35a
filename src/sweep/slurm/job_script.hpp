// What a sweep hands to sbatch: the user's own options and SBATCH_ variables, the resources that
// the sweep adds to them, and the batch script.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "sweep/tasks.hpp"

namespace ecocompute {

struct SbatchOption {
  /// "--gres" or "-G", as typed.
  std::string name;
  std::string value;

  /// Whether this is the given option. As in sbatch, a long option may be abbreviated.
  bool is(std::string_view long_name, std::string_view letter = {}) const;
};

/// Each item of `lines` is what would follow #SBATCH.
std::vector<SbatchOption> parse_sbatch_options(const std::vector<std::string>& lines);

/// Turns --export=NAME=SECRET into --export=NAME, and returns those variables for sbatch's own
/// environment. Throws a usage error for a secret in any other place, as the script is saved.
std::map<std::string, std::string> take_exported_secrets(std::vector<std::string>& lines);

/// The --gres that gives a job one GPU beside whatever else the user asks for. Nothing if it must
/// be left alone.
std::optional<std::string> gres_for_job(const std::vector<std::string>& lines, const Env& env);

/// The clusters that the options or the environment name. It is empty for the local cluster.
std::string clusters_named(const std::vector<std::string>& lines, const Env& env);

/// The CPUs and memory that the largest of `tasks` needs, unless the user has asked for their own.
std::vector<std::string> resource_options(std::span<const Task> tasks,
                                          const std::vector<std::string>& lines, const Env& env);

// The batch script of a sweep's job array, and the user's own sbatch options in it.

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
