// The readers of other tools' results, and what they share.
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

/// The objects of an array, of JSON lines, or among log lines. Infinity and NaN become null. As
/// lists hold every request, all but those of servers become a tally: `entries`, the `texts` among
/// them that are not empty, and the numbers' `sum`.
std::vector<Json> json_objects_in(std::string_view text, const std::string& origin);

/// llama-bench's CSV or Markdown, under the keys of its JSON. Markdown names its cards only in the
/// log above it, under `logged_cards`. Throws for a table that is cut off.
bool is_llama_bench_table(std::string_view text);
std::vector<Json> llama_bench_rows(std::string_view text, const std::string& origin);

// Each of these reads one result. It gives either one row, in which all that the file left unsaid
// is empty, or the reason for passing the result over. Both throw invalid_input with a bare cause.
Intake read_llama_bench_result(const Json& fields, const ImportOptions& stated, NameCache& names);
Intake read_serving_result(const Json& fields, const ImportOptions& stated);

/// A number, also where it is written as text or as a boolean.
std::optional<double> figure_in(const Json& fields, std::string_view key);
/// The same, rounded; nothing unless it is from 1 to a billion.
std::optional<int> count_in(const Json& fields, std::string_view key);

}  // namespace ecocompute
