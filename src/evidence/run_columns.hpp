// The columns of a table of runs: their headings, as we write them and as other people do, and what
// their cells mean. See docs/evidence.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/csv_table.hpp"

namespace ecocompute {

/// The columns of every table of measurements, and those that tell how a run went.
const std::vector<CsvColumn>& run_columns();

bool is_run_table(std::string_view csv);

/// The headings that were not read, to show to the user. Columns of our own tables that only repeat
/// others, or follow from them, are left out.
std::vector<std::string> unread_headings(const CsvTable& table);

/// Whether `list`, `convert` or a sweep wrote the table.
bool is_our_table(const CsvTable& table);

/// Whether a sweep of any release wrote it. Other people's tables may have a column `cell` too.
bool is_sweeps_table(const CsvTable& table);

}  // namespace ecocompute
