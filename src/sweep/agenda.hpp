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

struct AgendaRules {
  std::function<const std::vector<Allocation>&(const Plan&)> allocations_for;
  bool check_fit = true;
  /// Whether a session must wait until the machine has restarted since the one before.
  bool await_restart = false;
};

/// A task for each cell that is neither complete nor queued. Cells that cannot run are marked
/// instead. `statuses` are in the order of the plan's cells, and must outlive the tasks.
std::vector<Task> make_agenda(const SweepPlan& plan, std::vector<CellStatus>& statuses,
                              const AgendaRules& rules, const Env& env);

/// How many tasks this machine can run at once.
int count_lanes(const std::vector<Task>& tasks);

/// A guess at the time that the tasks take, `lanes` at a time.
double expected_seconds(const std::vector<Task>& tasks, int lanes);

}  // namespace ecocompute
