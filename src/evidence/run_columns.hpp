// The headings of a table of runs, as we write them and as people do. See docs/evidence.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/csv_table.hpp"

namespace ecocompute {

/// The columns of every table of measurements, and those that tell how a run went.
const std::vector<CsvColumn>& run_columns();

bool is_run_table(std::string_view csv);

/// The headings that it ignores, but for those of our own tables that only repeat or derive.
std::vector<std::string> unread_headings(const CsvTable& table);

/// Whether `list`, `convert` or a sweep wrote it.
bool is_our_table(const CsvTable& table);

/// Whether a sweep of any release wrote it. Other people's tables may have a column `cell` too.
bool is_sweeps_table(const CsvTable& table);

}  // namespace ecocompute
