// A sweep measures many sessions from one plan file. It works out what is left to do, fetches the
// models, runs the cells on this machine or on Slurm, and merges their results.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/error.hpp"
#include "sweep/plan_file.hpp"
#include "sweep/results.hpp"
#include "sweep/slurm/queue.hpp"
#include "sweep/tasks.hpp"

namespace ecocompute {

struct SweepOptions {
  /// May be empty for a dry run.
  fs::path out;
  /// The cards to share the cells among.
  std::vector<std::string> cards;
  std::optional<int> most_at_once;
  /// A card to check the fit against, in place of those here.
  std::optional<std::string> gpu;
  bool check_fit = true;
  bool slurm = false;
  bool detach = false;
  /// Options for sbatch from the command line. They follow those of the plan, and so override them.
  std::vector<std::string> sbatch;
};

/// Construct a Sweep, call one of dry_run(), run(), merge() and run_one(), and read the result.
class Sweep {
 public:
  Sweep(SweepPlan plan, SweepOptions options, const Env& env);
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;

  /// Works out which cells would run. It writes, fetches and starts nothing.
  void dry_run();
  /// Runs or submits what is unfinished, and merges. Ctrl-C ends it early, still with a merge.
  void run();
  void merge();
  /// Measures one cell in this process, as a child of the sweep or a Slurm job does. Throws a usage
  /// error for an unknown name.
  CellStatus run_one(const std::string& cell_name);

  const SweepPlan& plan() const { return plan_; }
  const SweepOptions& options() const { return options_; }
  const std::vector<CellStatus>& statuses() const { return statuses_; }
  const std::vector<Task>& tasks() const { return tasks_; }
  const Outcome& outcome() const { return outcome_; }
  std::set<long long> live_jobs() const { return queue_.live_jobs(); }
  std::string cluster_option() const { return queue_.cluster_option(); }
  /// How many tasks run at once; for Slurm, 1 unless a limit was given.
  int parallelism() const;
  /// 130 after Ctrl-C; 4 if a cell failed, or none could be tried; else 0.
  ExitCode exit_code() const;

 private:
  void check_for_slurm() const;
  void ask_slurm_if_used();
  void update_statuses();
  void find_tasks();
  void run_on_slurm();

  SweepPlan plan_;
  SweepOptions options_;
  Env env_;
  PublishedFigures published_;
  Allocations allocations_;
  /// A stand-in for the place where the cells will run, if --gpu or --slurm says that it is not
  /// here.
  std::vector<Allocation> remote_allocation_;
  SlurmQueue queue_;
  std::vector<CellStatus> statuses_;
  std::vector<Task> tasks_;
  Outcome outcome_;
};

}  // namespace ecocompute
