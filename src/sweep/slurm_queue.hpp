// A sweep's jobs in Slurm's queue. They are known by their scripts, which lie in the sweep's
// folder, so a crash just after sbatch loses none and submits none twice.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/progress.hpp"
#include "sweep/agenda.hpp"
#include "sweep/plan_file.hpp"
#include "sweep/slurm_client.hpp"

namespace ecocompute {

struct Submission {
  std::vector<std::string> sbatch_options;
  std::optional<int> most_at_once;
  bool check_fit = true;
  std::optional<fs::path> program;
};

class SlurmQueue {
 public:
  /// `out` is the sweep's folder, as a canonical path.
  SlurmQueue(fs::path out, Progress& progress);

  /// Whether anything was ever submitted from the folder.
  bool was_used() const;

  /// Asks Slurm. Survey cells after this, so that a job that ends in between counts as queued.
  void refresh();
  /// Adds what Slurm last said of the cell to what its folder shows.
  void annotate(CellStatus& status) const;
  /// The arrays that have tasks left, as last heard.
  std::set<long long> live_jobs() const;

  /// As many arrays as the cluster's limit demands. Marks the tasks as queued.
  void submit(const SweepPlan& plan, const std::vector<Task>& tasks, const Submission& submission);

  /// Returns once no task is left. Outlasts a controller that is away for a while.
  void wait();

 private:
  const std::vector<std::string>& cells_of(const fs::path& array_folder);
  fs::path new_array_folder() const;
  std::string queue_line() const;

  fs::path out_;
  fs::path arrays_;
  Progress& progress_;
  std::map<fs::path, std::vector<std::string>> cells_by_array_;
  /// Each cell's latest task.
  std::map<std::string, SlurmTask> tasks_;
};

}  // namespace ecocompute
