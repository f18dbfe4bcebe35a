// Reads an energy.json (1.0 to 1.3) or a flat report, marked +ext or not. Nothing here judges a
// report: a value that is missing or of the wrong type counts as absent, so validate it first.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/json.hpp"
#include "core/stack.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

enum class DocumentKind { energy, flat, session, other };

/// Goes by the keys that are there, so that a damaged report is still told what it lacks.
DocumentKind kind_of(const Json& document);

/// The result as the report states it, which may be no measurement at all: ask `disguise_of`.
/// Under the window "differenced", the figures are those of the slope. The baseline's own report
/// has a delta of 0. Throws invalid_input, naming `origin`, for a document of any other kind.
record::Measurement read_report(const Json& report, const std::string& origin);

// What a report says that a Measurement has no place for, or would fill in with a default.

/// Whether it is marked +ext.
bool is_extended(const Json& report);
/// Whether it was derived from another report's traces, and so is no measurement of its own.
bool is_recut(const Json& report);
/// "measured", "interpolated" and so on. The official flat format does not say.
std::optional<std::string> stated_basis(const Json& report);
/// As it is written, whether or not it can be read as a time.
std::optional<std::string> stated_time(const Json& report);
std::optional<int> stated_batch_size(const Json& report);
/// Only an energy.json has the baseline's energy per token beside its own.
std::optional<Joules> stated_baseline_energy(const Json& report);
/// Nothing where an energy.json names neither an engine nor any software.
std::optional<Stack> stated_stack(const Json& report);
/// Nothing unless the value at `path` is a whole number from 0 that an int holds.
std::optional<int> find_count(const Json& report, std::string_view path);

/// Whether a result that was read from a report is that of the baseline arm itself. A second arm of
/// the baseline's precision is told apart by its label.
bool is_baseline_arm(const record::Measurement& result);

/// What a report really is, where it is no measurement.
struct Disguise {
  /// To write in place of "measured": "advice", "illustrative", "interpolated", ...
  std::string basis;
  /// As a clause.
  std::string reason;
};

std::optional<Disguise> disguise_of(const Json& report);

/// Whether a description such as "interpolated from the dataset" admits to being no measurement.
bool describes_an_estimate(std::string_view text);

/// Why the report's own session would not recommend on it, if it would not.
std::optional<std::string> why_withheld(const Json& report);

/// The dearest published FP16 figure is 22 J a token, for 7B on a T4. This allows over four times
/// that, and is still far below the 1500 and more that millijoules would show.
constexpr double most_plausible_joules(double params_b) { return 25 + (10 * params_b); }

}  // namespace ecocompute
