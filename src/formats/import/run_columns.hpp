// The columns of a table of runs: their headings, as we write them and as other people do, and what
// their cells mean. See docs/import.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/csv/csv_table.hpp"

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

// Reading the cells that people fill in in more than one way.

bool says_yes(const CsvTable::Row& line, const char* column);

// These three return their values as Conditions spells them.
/// Reads the columns `precision`, `quantization` and `dtype` together. It is empty if none tells.
std::string read_line_precision(const CsvTable::Row& line);
std::string read_line_options(const CsvTable::Row& line);
/// The engine that the versions or the column `backend` imply, for a line that names none. It is
/// empty if neither tells.
std::string engine_implied(const CsvTable::Row& line, const std::string& versions);

}  // namespace ecocompute
