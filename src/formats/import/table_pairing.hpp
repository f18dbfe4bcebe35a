// Pairs the rows of an imported table with their baselines.
#pragma once

#include <functional>
#include <vector>

#include "catalog/name_cache.hpp"
#include "model/measurement.hpp"

namespace ecocompute {

/// Whether the row is itself a baseline, judged by its precision and the baseline that it names.
/// Both must have their canonical spelling.
bool is_baseline_row(const Measurement& row);

/// For each row, finds a baseline of the same session whose conditions do not contradict the row's.
/// If both have the same number of repeats they pair in order, and otherwise the baseline's mean is
/// used. Calls `pair(index, baseline)` for each row that has a baseline.
void pair_rows(const std::vector<Measurement>& rows, NameCache& names,
               const std::function<void(std::size_t, const Measurement&)>& pair);

}  // namespace ecocompute
