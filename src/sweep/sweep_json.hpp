// A sweep as the JSON that `--json` prints.
#pragma once

#include "base/json.hpp"
#include "sweep/cell_status.hpp"
#include "sweep/sweep.hpp"

namespace ecocompute {

Json cell_to_json(const CellStatus& status);

/// Call it after dry_run(), which adds the estimates, or after run() or merge(), which add results.
Json sweep_to_json(const Sweep& sweep, bool is_dry_run);

}  // namespace ecocompute
