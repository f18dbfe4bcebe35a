// Runs tasks on this machine, each in a process of its own and one to a card.
#pragma once

#include <vector>

#include "base/env.hpp"
#include "sweep/plan_file.hpp"
#include "sweep/tasks.hpp"

namespace ecocompute {

/// Brings each task's status up to date as it ends. A failed task stops no other. Throws on Ctrl-C
/// and on a full disk, having stopped the tasks that were running.
void run_locally(const SweepPlan& plan, const std::vector<Task>& tasks, const fs::path& out,
                 int most_at_once, const Env& env);

}  // namespace ecocompute
