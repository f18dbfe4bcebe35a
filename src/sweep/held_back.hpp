// The cells that the last run of a sweep did not start, and why. They may have no folder, and a
// merge on its own would otherwise call them pending. A new run decides afresh.
#pragma once

#include <vector>

#include "sweep/agenda.hpp"

namespace ecocompute {

/// Records the cells that are neither complete, nor queued, nor among `tasks`, with their reasons.
void write_held_back(const fs::path& out, const std::vector<CellStatus>& statuses,
                     const std::vector<Task>& tasks);

void recall_held_back(const fs::path& out, std::vector<CellStatus>& statuses);

}  // namespace ecocompute
