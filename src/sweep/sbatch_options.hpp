// What the user's sbatch options and SBATCH_ variables ask for, and what a sweep must add to them.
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

  /// sbatch takes any beginning of a long option that fits no other.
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

/// Empty for the local cluster.
std::string clusters_named(const std::vector<std::string>& lines, const Env& env);

/// The CPUs and memory that the largest of `tasks` needs, unless the user has asked for their own.
std::vector<std::string> resources_for(std::span<const Task> tasks,
                                       const std::vector<std::string>& lines, const Env& env);

}  // namespace ecocompute
