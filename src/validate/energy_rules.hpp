// The rules for an energy.json that has passed its schema. Each group has a file of its name.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "io/files.hpp"
#include "validate/findings.hpp"

namespace ecocompute {

/// More files than this in one report is past a limit. `measure` writes three, and one a card.
inline constexpr std::size_t kMostTraceFiles = 256;

/// Level B, as far as it concerns what was done and recorded.
void check_protocol_rules(const Json& report, RuleFindings& findings);

/// Figures that must be positive, and follow from each other within their rounding.
void check_figure_rules(const Json& report, RuleFindings& findings);

/// Without a folder no file is opened, and only what the report says of its traces is checked.
/// Throws unreadable_input past a limit.
void check_trace_rules(const Json& report, const std::optional<fs::path>& folder,
                       RuleFindings& findings);

/// What level C asks beyond level B, as far as one report can show it.
void check_dataset_rules(const Json& report, bool traces_opened, RuleFindings& findings);

/// Why the protocol's main pool would file the report as exploratory.
std::vector<std::string> main_pool_obstacles(const Json& report);

/// Notes where the reference's own validator would give another verdict than `findings` come to,
/// and what keeps a report that is otherwise sound out of the main pool.
void note_upstream_view(const Json& report, RuleFindings& findings);

/// Every file that the report names beside itself, as it names them.
std::vector<std::string> trace_names(const Json& report);

// Shared by the groups. A schema of the user's may have let anything through, so all of them take
// a value of the wrong type for a missing one.

bool is_measured(const Json& report);
bool is_blank(const Json& value);
/// In lower case; "transformers" where the report names none.
std::string engine_of(const Json& report);
/// "missing", or the value as JSON.
std::string shown(const Json& value);
/// `tokens_generated`, else what the workload comes to.
std::optional<double> tokens_of(const Json& report);

}  // namespace ecocompute
