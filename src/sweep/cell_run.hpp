// Measures one cell in this process: what a sweep's children and Slurm's jobs both do. It writes
// the cell's folder and nothing else of the sweep, and leaves the store alone.
#pragma once

#include <functional>

#include "base/env.hpp"
#include "sweep/allocation.hpp"
#include "sweep/cell_status.hpp"

namespace ecocompute {

struct CellOptions {
  /// The sweep's folder.
  fs::path out;
  /// Finds where the cell runs. It is called after cell.json is written, so that a failure to find
  /// a card is recorded there too.
  std::function<Allocation()> find_allocation;
  bool check_fit = true;
  /// A Slurm job must find the plan's secrets in its environment variables.
  bool is_slurm_job = false;
};

/// Skips a complete cell and resumes a begun one; starts afresh if that cannot go on as it began,
/// keeping the earlier files under superseded/. Throws what `measure` would.
CellStatus run_cell(const Cell& cell, const CellOptions& options, const Env& env);

}  // namespace ecocompute
