// Imports the results of llama-bench, and of vLLM's and SGLang's serving benchmarks. They give
// speeds, but no energy.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "catalog/name_cache.hpp"
#include "formats/import/imported_rows.hpp"

namespace ecocompute {

/// Whether `text`, which has been through decode_text, is the output of one of these tools.
bool is_tools_result(std::string_view text);

/// Reads every result in `text`. Throws invalid_input, naming the flags to give, if neither the
/// file nor the user says what it was measured on.
ImportedRows import_tool_rows(std::string_view text, const std::string& origin,
                              const RowReadingOptions& options);

// The reader for each tool, and the helpers that they share.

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
ImportedRows read_llama_bench_result(const Json& fields, const ImportOptions& stated,
                                     NameCache& names);
ImportedRows read_serving_result(const Json& fields, const ImportOptions& stated);

/// The number under `key`, even if it is written as text or as a boolean.
std::optional<double> figure_in(const Json& fields, std::string_view key);
/// The number under `key`, rounded to a whole one. Returns nothing unless it is from 1 to a
/// billion.
std::optional<int> count_in(const Json& fields, std::string_view key);

}  // namespace ecocompute
