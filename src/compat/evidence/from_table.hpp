// Observations from a CSV table with one row for each run. See docs/evidence.md for its columns.
// Superseded by `import_into`.
#pragma once

#include <string>
#include <string_view>

#include "evidence/from_results.hpp"

namespace ecocompute {

bool is_run_table(std::string_view csv);

/// Throws invalid_input, naming `origin` and the first line that is wrong.
Findings findings_of_table(std::string_view csv, const std::string& origin);

}  // namespace ecocompute
