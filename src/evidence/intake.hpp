// What every measurement goes through between its file and the store.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "catalog/name_cache.hpp"
#include "core/json.hpp"
#include "core/session.hpp"
#include "evidence/import.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

inline constexpr int kMostRunsInARow = 1'000'000;
inline constexpr std::size_t kLongestText = 2000;
/// Stands in for the session of a row that has neither one nor a time.
inline constexpr const char* kUndated = "undated";
/// Why such a run is withheld.
inline constexpr const char* kUnjudgedRun =
    "a single run decides nothing without its session's verdict; import the session's folder";

struct IntakeOptions {
  ImportOptions stated;
  /// Off only to find the rows of a file that an earlier release let in.
  bool refuse_impossible = true;
};

/// What one input holds. With no rows, `passed_over` says why.
struct Intake {
  std::vector<record::Measurement> rows;
  /// What is not a measurement, each as a clause.
  std::vector<std::string> passed_over;
  /// What was not understood, or was read in a way worth knowing.
  std::vector<std::string> notes;
  /// Runs that failed and left no figure. They only correct what the file said of them before.
  std::vector<record::Measurement> failed_runs;
};

/// One for each arm that has a figure, complete.
std::vector<record::Measurement> complete_measurements(const Session& session);

// Both throw invalid_input, naming `origin`, for what lacks something or contradicts itself.
Intake intake_of_session(const Session& session, const std::string& origin,
                         const IntakeOptions& options);
Intake intake_of_report(const Json& report, const std::string& origin, const IntakeOptions& options,
                        NameCache& names);

/// Gives names their one spelling, and fills in the engine, the stack's id, the size and the
/// architecture where they follow from the rest.
void complete(record::Measurement& row, NameCache& names);

/// Completes a row from a file. Throws invalid_input with a bare cause if it cannot be stored.
void admit(record::Measurement& row, const IntakeOptions& options, NameCache& names);

/// For an admitted row that comes without its session's verdict. Withholds it if it is one run of a
/// session of ours, which may have withheld the arm for what only all of its runs show.
void withhold_if_single_run(record::Measurement& row);

/// Says so if a typed energy can only be millijoules per token, given where joules were meant.
std::optional<std::string> unit_slip(const record::Measurement& row);

/// Whether its file named a session; else `session_id` only stands in for one.
bool names_its_session(const record::Measurement& row);

/// A note for a card that is not in our table.
std::optional<std::string> note_on_card(const std::string& name, NameCache& names);

/// From a baseline's energy where there is one, else as stated. Throws invalid_input with a bare
/// cause if there is neither, or if the two disagree by more than rounding.
double checked_delta(Joules energy, std::optional<Joules> baseline, std::optional<double> stated);

}  // namespace ecocompute
