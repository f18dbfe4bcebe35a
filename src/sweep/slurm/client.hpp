// Runs Slurm's commands: sbatch, squeue, sacct and scontrol. If Slurm refuses, a call throws
// measurement_failed with Slurm's own message, unless its comment says otherwise.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/error.hpp"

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
  /// The value of --clusters that reaches the task. It is empty for the local cluster.
  std::string clusters;

  /// Whether the state is a final one. A task in an unknown state counts as still running.
  bool ended() const;
};

/// sbatch said no, for a reason that a sweep can get around.
class SlurmRefusal : public Error {
 public:
  enum class Reason { too_many_jobs, cpus_or_memory };

  SlurmRefusal(const Error& error, Reason why) : Error(error), reason(why) {}

  Reason reason;
};

bool slurm_is_installed(const Env& env);

/// The user's array tasks, with those that ended in the last few minutes. `clusters` is as for
/// --clusters, and empty for the local one.
std::vector<SlurmTask> list_slurm_tasks(const std::string& clusters, const Env& env);

/// Asks sacct how the tasks of an array ended, however long ago. The list is empty if sacct fails,
/// as it does on a cluster without job accounting.
std::vector<SlurmTask> recall_slurm_tasks(long long job, const std::string& clusters,
                                          const Env& env);

/// How many tasks one array may have on this cluster.
std::size_t largest_slurm_array(const std::string& clusters, const Env& env);

/// Returns the job's number. sbatch hands `environment` to the job, with our own.
long long submit_to_slurm(const std::vector<std::string>& options, const fs::path& script,
                          const std::map<std::string, std::string>& environment, const Env& env);

}  // namespace ecocompute
