// Turns sessions and reports into rows for the store, and holds the checks that every imported row
// goes through, whichever reader it came from.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/json.hpp"
#include "catalog/name_cache.hpp"
#include "model/measurement.hpp"
#include "model/session.hpp"

namespace ecocompute {

/// What the user says about the files, through the flags of `ecocompute import`.
struct ImportOptions {
  /// The files hold someone else's results, which never count as measured on the user's machine.
  bool as_published = false;
  /// This field and the four below supply what another tool's results do not say. Each is empty if
  /// it was not given.
  std::string gpu;
  std::optional<int> cards;
  std::string model;
  std::string precision;
  std::string engine;
};

inline constexpr int kMostRunsInARow = 1'000'000;
inline constexpr std::size_t kLongestText = 2000;
/// The session id of a row that names neither a session nor a time.
inline constexpr const char* kUndated = "undated";
/// The reason for withholding a single run that comes without its session's verdict.
inline constexpr const char* kUnjudgedRun =
    "a single run cannot be judged without the rest of its session; import the session's folder";
/// How that reason begins in every release, and so also in rows that an earlier one exported.
inline constexpr const char* kUnjudgedRunOpening = "a single run ";

struct RowReadingOptions {
  ImportOptions stated;
  /// Whether a row that cannot be true is an error. It is off only for `forget`, which must find
  /// the rows of a file that an earlier release accepted.
  bool refuse_impossible = true;
};

/// The rows that were read from one input. If there are none, `passed_over` says why.
struct ImportedRows {
  std::vector<Measurement> rows;
  /// What was skipped because it is not a measurement, each as a clause to put into a message.
  std::vector<std::string> passed_over;
  /// What was not understood, or was read in a way worth knowing.
  std::vector<std::string> notes;
  /// Runs that failed and left no figure. They only correct what the file said of them before.
  std::vector<Measurement> failed_runs;
};

/// The session's results that have an energy or a speed, each passed through `complete`.
std::vector<Measurement> complete_measurements(const Session& session);

// Both throw invalid_input, naming `origin`, for input that is incomplete or contradicts itself.
ImportedRows import_session_rows(const Session& session, const std::string& origin,
                                 const RowReadingOptions& options);
ImportedRows import_report_rows(const Json& report, const std::string& origin,
                                const RowReadingOptions& options, NameCache& names);

/// Gives names their canonical spelling, and fills in the engine, the stack's id, the model's size
/// and the GPU's architecture where they follow from the other fields.
void complete(Measurement& row, NameCache& names);

/// Completes a row that was read from a file, and checks it. Throws invalid_input if it cannot be
/// stored; the message does not name the file, which the caller adds.
void complete_and_check(Measurement& row, const RowReadingOptions& options, NameCache& names);

/// For a checked row that comes without its session's verdict. Withholds it if it is one run of a
/// session of ours, as that session may have withheld the arm for a fault that only all of its runs
/// show.
void withhold_if_single_run(Measurement& row);

/// Returns a message if the energy is so large that it must be millijoules per token, written where
/// joules were meant.
std::optional<std::string> why_unit_is_wrong(const Measurement& row);

/// Whether the row's file named a session. If not, `session_id` is only a placeholder.
bool names_its_session(const Measurement& row);

/// A note for a card that is not in our table.
std::optional<std::string> note_on_card(const std::string& name, NameCache& names);

/// The change in energy, in percent: worked out from the baseline's energy if there is one, and
/// otherwise as stated. Throws invalid_input, without naming the file, if there is neither or if
/// the two disagree by more than rounding.
double checked_delta(Joules energy, std::optional<Joules> baseline, std::optional<double> stated);

}  // namespace ecocompute
