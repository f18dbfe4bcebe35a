// Converts a report or a session to flat reports, or to the rows of a CSV table.
#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "validate/validate.hpp"

namespace ecocompute {

struct Conversion {
  /// A report gives one flat report. A session gives one for each result that has a change in
  /// energy, and one for its baseline.
  std::vector<Json> reports;
  /// Lines for the user: what the flat form could not hold, and what is in doubt.
  std::vector<std::string> remarks;
};

/// Throws invalid_input, naming `origin`, if the document fails its schema or no flat report can
/// be made of it. Nothing is invented to fill a gap.
Conversion convert_to_flat(const Document& document, const std::string& origin);

/// Converts like convert_to_flat, but to the rows of a table. A row has the flat report's keys,
/// with the confidence interval in two columns. Unlike a flat report, it needs no delta.
Conversion convert_to_rows(const Document& document, const std::string& origin);

std::string rows_to_csv(const std::vector<Json>& rows);

}  // namespace ecocompute
