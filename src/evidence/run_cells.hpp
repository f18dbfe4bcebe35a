// Reading the cells that people fill in in more than one way.
#pragma once

#include <string>

#include "io/csv_table.hpp"

namespace ecocompute {

bool says_yes(const CsvTable::Row& line, const char* column);

// These three return their values as Conditions spells them.
/// Reads the columns `precision`, `quantization` and `dtype` together. It is empty if none tells.
std::string precision_on(const CsvTable::Row& line);
std::string options_on(const CsvTable::Row& line);
/// The engine that the versions or the column `backend` imply, for a line that names none. It is
/// empty if neither tells.
std::string engine_implied(const CsvTable::Row& line, const std::string& versions);

}  // namespace ecocompute
