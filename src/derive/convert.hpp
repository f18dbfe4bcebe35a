// Reports and sessions as flat reports, and those as a table.
#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "validate/validate.hpp"

namespace ecocompute {

struct Conversion {
  /// One for a report; for a session, one for each arm that has an energy figure.
  std::vector<Json> reports;
  /// What could not be carried, and what is in doubt.
  std::vector<std::string> remarks;
};

/// Throws invalid_input, naming `origin`, if the document fails its schema or no flat report can
/// be made of it. Nothing is invented to fill a gap.
Conversion convert_to_flat(const Document& document, const std::string& origin);

/// The same as rows of a table: the flat report's keys, with its interval in two columns. Unlike a
/// flat report, a row needs no delta.
Conversion convert_to_rows(const Document& document, const std::string& origin);

std::string rows_to_csv(const std::vector<Json>& rows);

}  // namespace ecocompute
