// The rules for an energy.json that has passed its schema. The two largest groups have their own
// files, protocol_rules.cpp and trace_rules.cpp.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "base/file/files.hpp"
#include "base/json.hpp"
#include "base/units.hpp"
#include "validate/findings.hpp"

namespace ecocompute {

/// The most trace files that one report may name. `measure` writes three, and one for each card.
inline constexpr std::size_t kMostTraceFiles = 256;

/// Checks the rules of level B that concern what was done and recorded.
void check_protocol_rules(const Json& report, RuleFindings& findings);

/// Checks that the figures are positive, and follow from each other within their rounding.
void check_figure_rules(const Json& report, RuleFindings& findings);

/// Checks the power traces in `folder` against the report. Without a folder no file is opened, and
/// only what the report says of them is checked. Throws unreadable_input past a limit.
void check_trace_rules(const Json& report, const std::optional<fs::path>& folder,
                       RuleFindings& findings);

/// Checks what level C asks beyond level B, as far as one report can show it.
void check_dataset_rules(const Json& report, bool traces_opened, RuleFindings& findings);

/// What keeps the report out of the upstream dataset's main pool, so that it would be filed as
/// exploratory.
std::vector<std::string> main_pool_obstacles(const Json& report);

/// Notes where the reference's own validator would give another verdict than `findings` come to,
/// and what keeps a report that is otherwise sound out of the main pool.
void note_upstream_view(const Json& report, RuleFindings& findings);

/// Every file that the report names beside itself, as it names them.
std::vector<std::string> trace_names(const Json& report);

// The groups of rules share these helpers. A schema of the user's may have let anything through, so
// all of them treat a value of the wrong type as missing.

bool is_measured(const Json& report);
bool is_blank(const Json& value);
/// The report's engine in lower case, or "transformers" if it names none.
std::string reported_engine(const Json& report);
/// The value for a message: as JSON, or "missing" if it is null.
std::string shown(const Json& value);
/// The report's `tokens_generated`, or else the product of its length, iterations and batch size.
std::optional<double> reported_tokens(const Json& report);

// Figures that were rounded before they were written, as the ranges that they came from.

/// Every number that rounds to `value`, and a hair more for binary arithmetic.
inline Interval before_rounding(double value, int decimals) {
  const double half = (0.5 * std::pow(10.0, -decimals)) + 1e-9 + (1e-14 * std::abs(value));
  return {value - half, value + half};
}

/// Divides two positive ranges. The result has no upper bound if the divisor may have been zero.
inline Interval quotient(const Interval& dividend, const Interval& divisor) {
  return {dividend.low / divisor.high, divisor.low > 0 ? dividend.high / divisor.low : HUGE_VAL};
}

constexpr Interval scaled(const Interval& range, double factor) {
  return {range.low * factor, range.high * factor};
}

/// Widens the range to each side, first by a share of itself and then by `margin`.
constexpr Interval widened(const Interval& range, double share, double margin = 0) {
  return {(range.low * (1 - share)) - margin, (range.high * (1 + share)) + margin};
}

/// False if either holds a NaN, so that overflow fails a check and never passes it.
constexpr bool overlap(const Interval& a, const Interval& b) {
  return a.low <= b.high && b.low <= a.high;
}

}  // namespace ecocompute
