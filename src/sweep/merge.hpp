// From the cells' folders to the table, the page, the crossovers and the store. Only this step
// opens the store, so no job ever does. It can run any number of times, and beside running cells.
#pragma once

#include <optional>
#include <vector>

#include "io/env.hpp"
#include "sweep/outcome.hpp"
#include "sweep/plan_file.hpp"
#include "sweep/published_figure.hpp"

namespace ecocompute {

inline constexpr const char* kResultsFileName = "results.csv";

Outcome merge_cells(const SweepPlan& plan, const std::vector<CellStatus>& statuses,
                    PublishedFigures& published, const fs::path& out, const Env& env);

}  // namespace ecocompute
