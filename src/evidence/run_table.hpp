// Measurements from a CSV table with one row for each run. See docs/evidence.md for its columns.
#pragma once

#include <string>
#include <string_view>

#include "evidence/intake.hpp"

namespace ecocompute {

/// Reads the table, and pairs its rows with their baselines. Throws invalid_input, naming `origin`
/// and the line, for a line that is wrong.
Intake intake_of_table(std::string_view csv, const std::string& origin,
                       const IntakeOptions& options);

}  // namespace ecocompute
