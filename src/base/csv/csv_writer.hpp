// The one writer of CSV tables. Text in them cannot become a spreadsheet formula.
#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"

namespace ecocompute {

/// One line, with its LF. Null is an empty cell and numbers are written in full. Text that a
/// spreadsheet would evaluate gets a leading apostrophe, so pass numbers as numbers.
std::string csv_line(const std::vector<Json>& cells);

/// A heading, then a line for each object of `records`; keys that one lacks are empty cells.
std::string csv_table(const std::vector<std::string>& columns, const std::vector<Json>& records);

}  // namespace ecocompute
