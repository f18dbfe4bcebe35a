// The results of any number of sessions as the rows of one table, with a column for each condition
// in which they differ. Results are only set side by side, and never combined.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "model/session.hpp"

namespace ecocompute {

/// A methods paragraph names this many models at most, and leaves more to the table.
inline constexpr std::size_t kMostModelsNamed = 8;

struct NamedSession {
  const Session* session = nullptr;
  /// The name of its folder.
  std::string name;
};

struct PaperRow {
  const Session* session = nullptr;
  const Measurement* result = nullptr;
  /// The row's value of each condition that varies.
  std::vector<std::string> conditions;

  bool is_baseline() const { return session->is_baseline(*result); }
};

struct VaryingCondition {
  /// "Batch", "Limit (W)".
  std::string heading;
  /// For a sentence: "batch size", "power limit". It is empty for the column of sessions.
  std::string words;
};

struct PaperRows {
  /// In the order in which they began.
  std::vector<const Session*> sessions;
  /// What the column of sessions calls each of them, if every session has a name of its own there.
  std::vector<std::string> session_names;
  std::vector<VaryingCondition> varying;
  /// Ordered by their conditions. Each baseline is followed by the arms that were paired with it.
  std::vector<PaperRow> rows;
  /// How many more sessions were planned, and have no rows.
  std::size_t missing_sessions = 0;

  /// Whether every arm is named by its format.
  bool compares_formats() const;
  /// "format", or else "variant", since a paper's readers do not know the word "arm".
  const char* arm_noun() const { return compares_formats() ? "format" : "variant"; }
};

/// A column of sessions is added where nothing else tells rows apart, or if `name_sessions` asks
/// for it. There is at least one session, and all must outlive the result.
PaperRows arrange_rows(std::vector<NamedSession> sessions, bool name_sessions = false);

/// Whether the session ended with every run that it planned.
inline bool is_complete_session(const Session& session) {
  return session.finished_utc && session.status == SessionStatus::complete;
}

}  // namespace ecocompute
