// A sweep's jobs in Slurm's queue. They are known by their scripts, which lie in the sweep's
// folder, so a crash just after sbatch loses none and submits none twice.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "sweep/plan_file.hpp"
#include "sweep/progress.hpp"
#include "sweep/slurm/client.hpp"
#include "sweep/tasks.hpp"

namespace ecocompute {

struct Submission {
  std::vector<std::string> sbatch_options;
  std::optional<int> most_at_once;
  bool check_fit = true;
};

class SlurmQueue {
 public:
  /// `out` is the sweep's folder, as a canonical path.
  SlurmQueue(fs::path out, const Env& env);

  /// Whether anything was ever submitted from the folder.
  bool was_used() const;

  /// Asks Slurm for the state of the jobs. Read the cells' folders after this, not before, so that
  /// a job that ends in between counts as queued and not as failed.
  void refresh();
  /// Adds what Slurm last said of the cell to what its folder shows.
  void annotate(CellStatus& status) const;
  /// The arrays that have tasks left, as last heard.
  std::set<long long> live_jobs() const;

  /// What must follow `scancel` to reach their cluster; empty for the local one.
  std::string cluster_option() const;

  /// Submits the tasks, in as many job arrays as the cluster's limits demand, and marks them as
  /// queued. If a limit on submitted jobs leaves some over, wait() submits them later.
  void submit(const SweepPlan& plan, const std::vector<Task>& tasks, const Submission& submission);

  /// How many tasks are left over.
  std::size_t unsubmitted() const { return backlog_.size(); }

  /// Submits the remaining tasks as others end, and returns once all have ended. It keeps waiting
  /// for up to half an hour if Slurm's controller does not answer. `progress` has the cells that
  /// are queued or still to be submitted.
  void wait(SweepProgress progress);

 private:
  const std::vector<std::string>& array_cells(const fs::path& array_folder);
  std::vector<fs::path> array_folders() const;
  void adopt(const SlurmTask& task);
  void recall_unlisted(const std::set<std::string>& unlisted);
  fs::path new_array_folder() const;
  void submit_array(std::span<const Task> tasks);
  /// Returns Slurm's refusal if some are still left over.
  std::optional<Error> submit_backlog(std::size_t most);
  std::string queue_line() const;
  /// A job that is already running at the first look began at an unknown time.
  void show_progress(SweepProgress& progress, bool is_first_look);

  fs::path out_;
  fs::path arrays_;
  Env env_;
  std::map<fs::path, std::vector<std::string>> cells_by_array_;
  /// Each cell's latest task.
  std::map<std::string, SlurmTask> tasks_;
  bool refreshed_ = false;
  /// The cells whose jobs wait() has seen in the queue.
  std::set<std::string> watched_;
  /// How many jobs ran at the look before. One that has just ended may not be replaced yet.
  int running_before_ = 0;

  std::string plan_text_;
  Submission submission_;
  std::vector<Task> backlog_;
  std::size_t largest_array_ = 0;
  /// False once the cluster has refused the CPUs and memory that we worked out.
  bool sizes_jobs_ = true;
};

}  // namespace ecocompute
