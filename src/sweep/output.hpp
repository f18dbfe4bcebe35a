// What `sweep` prints, as text for the terminal and as JSON.
#pragma once

#include <string>

#include "base/json.hpp"
#include "sweep/cell_status.hpp"
#include "sweep/sweep.hpp"

namespace ecocompute {

class Sweep;

/// One cell's name, state and result: "qwen2-0.5b-nf4-1a2b3c4d5e complete: NF4 +17.0% (n = 3)".
std::string cell_line(const CellStatus& status);

/// How many cells are to run, and how long that may take.
std::string tasks_summary_line(const Sweep& sweep);

/// After dry_run(): each cell, with what a real run would do with it.
std::string dry_run_text(const Sweep& sweep);

/// After run() or merge(): results, crossovers, what is unfinished, and what to do next.
std::string outcome_text(const Sweep& sweep);

// A sweep as the JSON that `--json` prints.

Json cell_to_json(const CellStatus& status);

/// Call it after dry_run(), which adds the estimates, or after run() or merge(), which add results.
Json sweep_to_json(const Sweep& sweep, bool is_dry_run);

}  // namespace ecocompute
