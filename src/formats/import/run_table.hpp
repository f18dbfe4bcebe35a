// Measurements from a CSV table with one row for each run. See docs/import.md for its columns.
#pragma once

#include <string>
#include <string_view>

#include "formats/import/imported_rows.hpp"

namespace ecocompute {

/// Reads the table, and pairs its rows with their baselines. Throws invalid_input, naming `origin`
/// and the line, for a line that is wrong.
ImportedRows import_table_rows(std::string_view csv, const std::string& origin,
                               const RowReadingOptions& options);

}  // namespace ecocompute
