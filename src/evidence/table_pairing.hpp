// Which rows of a table are the baselines of which others.
#pragma once

#include <functional>
#include <vector>

#include "catalog/name_cache.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// By its precision and stated baseline, which have their one spelling.
bool is_baseline_row(const record::Measurement& row);

/// Finds, for rows as their table states them, a baseline of the same session whose conditions do
/// not contradict theirs. As many repeats on both sides pair in order; else the mean serves.
/// Calls `pair(index, baseline)` for each row that has one.
void pair_rows(const std::vector<record::Measurement>& rows, NameCache& names,
               const std::function<void(std::size_t, const record::Measurement&)>& pair);

}  // namespace ecocompute
