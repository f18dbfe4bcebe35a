// results.csv: a row for each arm of each cell. docs/sweep.md lists the columns.
#pragma once

#include <string>
#include <vector>

#include "sweep/results.hpp"

namespace ecocompute {

/// `varied` are the matrix's flags: each that has no column yet gets one.
std::string results_csv(const std::vector<ResultRow>& rows, const std::vector<std::string>& varied);

}  // namespace ecocompute
