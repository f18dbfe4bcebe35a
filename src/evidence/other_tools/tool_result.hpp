// The reader for each tool, and the helpers that they share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/name_cache.hpp"
#include "core/json.hpp"
#include "evidence/import.hpp"
#include "evidence/intake.hpp"

namespace ecocompute {

/// Finds the JSON objects in an array, in JSON lines, or among log lines. Infinity and NaN become
/// null. A list may hold every request, so each list but those of servers is replaced by a tally:
/// the number of `entries`, the number of `texts` among them that are not empty, and the `sum` of
/// its numbers.
std::vector<Json> json_objects_in(std::string_view text, const std::string& origin);

/// These recognize llama-bench's CSV or Markdown output, and read its rows under the keys of its
/// JSON output. Markdown names the cards only in the log above the table; they go under
/// `logged_cards`. Reading throws for a table that is cut off.
bool is_llama_bench_table(std::string_view text);
std::vector<Json> llama_bench_rows(std::string_view text, const std::string& origin);

// Each of these reads one result. It gives either one row, in which all that the file left unsaid
// is empty, or the reason for skipping the result. Both throw invalid_input with a message that
// does not name the file.
Intake read_llama_bench_result(const Json& fields, const ImportOptions& stated, NameCache& names);
Intake read_serving_result(const Json& fields, const ImportOptions& stated);

/// The number under `key`, even if it is written as text or as a boolean.
std::optional<double> figure_in(const Json& fields, std::string_view key);
/// The number under `key`, rounded to a whole one. Returns nothing unless it is from 1 to a
/// billion.
std::optional<int> count_in(const Json& fields, std::string_view key);

}  // namespace ecocompute
