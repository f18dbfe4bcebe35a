// What a sweep has left to do: which cells, where each may run, and for about how long.
#pragma once

#include <functional>
#include <vector>

#include "sweep/allocation.hpp"
#include "sweep/cell_status.hpp"
#include "sweep/plan_file.hpp"

namespace ecocompute {

struct Task {
  CellStatus* status = nullptr;
  /// The places where the cell may run. It needs only one of them.
  std::vector<const Allocation*> allocations;
  double expected_seconds = 0;

  const Cell& cell() const { return *status->cell; }
};

struct TaskRules {
  std::function<const std::vector<Allocation>&(const Plan&)> find_allocations;
  bool check_fit = true;
  /// Whether a session must wait until the machine has restarted since the one before.
  bool await_restart = false;
};

/// A guess at the time that the rest of the cell takes there.
double forecast_seconds(const CellStatus& status, const Allocation& allocation);

/// A task for each cell that is neither complete nor queued. Cells that cannot run are marked
/// instead. `statuses` are in the order of the plan's cells, and must outlive the tasks.
std::vector<Task> make_tasks(const SweepPlan& plan, std::vector<CellStatus>& statuses,
                             const TaskRules& rules, const Env& env);

/// How many tasks this machine can run at once.
int count_parallel_tasks(const std::vector<Task>& tasks);

/// A guess at the time that the tasks take, `parallelism` at a time.
double expected_seconds(const std::vector<Task>& tasks, int parallelism);

// The cells that the last run of a sweep did not start, and why. They may have no folder, and a
// merge on its own would otherwise call them pending. A new run decides afresh.

/// Records the cells that are neither complete, nor queued, nor among `tasks`, with their reasons.
void write_held_back(const fs::path& out, const std::vector<CellStatus>& statuses,
                     const std::vector<Task>& tasks);

void recall_held_back(const fs::path& out, std::vector<CellStatus>& statuses);

}  // namespace ecocompute
