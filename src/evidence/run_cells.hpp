// What one line of a table of runs says, where people have more than one way to say it.
#pragma once

#include <string>

#include "io/csv_table.hpp"

namespace ecocompute {

bool says_yes(const CsvTable::Row& line, const char* column);

// As Conditions spells them.
/// From `precision`, `quantization` and `dtype` together; empty if none tells.
std::string precision_on(const CsvTable::Row& line);
std::string options_on(const CsvTable::Row& line);
/// For a line that names no engine; empty if nothing else tells.
std::string engine_implied(const CsvTable::Row& line, const std::string& versions);

}  // namespace ecocompute
