// Slurm's own commands. Each call throws measurement_failed, with Slurm's words, if Slurm refuses.
#pragma once

#include <string>
#include <vector>

#include "io/files.hpp"

namespace ecocompute {

/// One task of a job array.
struct SlurmTask {
  long long job = 0;
  std::size_t index = 0;
  /// "PENDING", "RUNNING", "CANCELLED", ...
  std::string state;
  /// Why it is pending, such as "Resources".
  std::string reason;
  /// The batch script, as it was named to sbatch.
  fs::path script;

  /// A task in a state that we do not know may still run.
  bool ended() const;
};

bool slurm_is_installed();

/// The user's array tasks, with those that ended in the last few minutes.
std::vector<SlurmTask> list_slurm_tasks();

/// How many tasks one array may have on this cluster.
std::size_t largest_slurm_array();

/// Returns the job's number.
long long submit_to_slurm(const std::vector<std::string>& options, const fs::path& script);

}  // namespace ecocompute
