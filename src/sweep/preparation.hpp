// Fetches and converts every model of a sweep before any is metered, so that no download or
// conversion disturbs a window, and no job needs the network.
#pragma once

#include <vector>

#include "base/env.hpp"
#include "sweep/tasks.hpp"

namespace ecocompute {

/// Each set of weights is prepared once. Tasks whose weights cannot be had are marked as failed and
/// removed. `elsewhere` means that they will run on other machines, with other cards than ours.
void prepare_tasks(std::vector<Task>& tasks, bool elsewhere, const Env& env);

}  // namespace ecocompute
