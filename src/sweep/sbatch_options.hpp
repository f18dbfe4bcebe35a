// What a sweep hands to sbatch: the user's own options and SBATCH_ variables, the resources that
// the sweep adds to them, and the batch script.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/env.hpp"
#include "sweep/agenda.hpp"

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
std::vector<std::string> resources_for(std::span<const Task> tasks,
                                       const std::vector<std::string>& lines, const Env& env);

}  // namespace ecocompute
