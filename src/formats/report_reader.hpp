// Reads an energy.json (1.0 to 1.3) or a flat report, marked +ext or not. Nothing here judges a
// report: a value that is missing or of the wrong type counts as absent, so validate it first.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "model/measurement.hpp"
#include "model/stack.hpp"

namespace ecocompute {

enum class DocumentKind { energy, flat, session, other };

/// Tells the kind from the keys that are present, so that a damaged report is still recognized and
/// the user can be told what it lacks.
DocumentKind document_kind(const Json& document);

/// The result as the report states it. It may be no measurement at all, which `why_not_measured`
/// tells. Under the window "differenced", the figures are the slope over the output lengths. The
/// baseline's own report has a delta of 0. Throws invalid_input, naming `origin`, for a document
/// that is not a report.
Measurement read_report(const Json& report, const std::string& origin);

// What a report says that a Measurement has no place for, or would fill in with a default.

/// Whether the report is marked +ext, which means that the official schema cannot hold it.
bool is_extended(const Json& report);
/// Whether it was derived from another report's traces, and so is no measurement of its own.
bool is_recut(const Json& report);
/// The report's basis: "measured", "interpolated" and so on. The official flat format has none.
std::optional<std::string> stated_basis(const Json& report);
/// The report's timestamp as it is written, whether or not it can be read as a time.
std::optional<std::string> stated_time(const Json& report);
std::optional<int> stated_batch_size(const Json& report);
/// Only an energy.json has the baseline's energy per token beside its own.
std::optional<Joules> stated_baseline_energy(const Json& report);
/// The engine and the packages' versions. Returns nothing if an energy.json names neither.
std::optional<Stack> stated_stack(const Json& report);
/// The value at `path`, if it is a whole number that is not negative and fits an int.
std::optional<int> find_count(const Json& report, std::string_view path);

/// Whether a result that was read from a report is that of the baseline arm itself. A second arm of
/// the baseline's precision is told apart by its label.
bool is_baseline_arm(const Measurement& result);

/// What a report holds in place of a measurement.
struct NonMeasurement {
  /// The basis to write in place of "measured", such as "advice", "illustrative" or "interpolated".
  std::string basis;
  /// Why it is not a measurement, as a clause to put into a message.
  std::string reason;
};

std::optional<NonMeasurement> why_not_measured(const Json& report);

/// Whether a description such as "interpolated from the dataset" admits to being no measurement.
bool describes_an_estimate(std::string_view text);

/// Why the report's own session would not recommend on it, if it would not.
std::optional<std::string> why_withheld(const Json& report);

/// An upper bound on the joules per token of a model of this size. The highest published FP16
/// figure is 22 J a token, for 7B on a T4. The bound allows over four times that, and is still far
/// below the 1500 and more that a figure in millijoules would show.
constexpr double most_plausible_joules(double params_b) { return 25 + (10 * params_b); }

}  // namespace ecocompute
