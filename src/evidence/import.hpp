// Adds users' files to the store: each whole or not at all, and nothing twice. And
// takes them out again.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "io/files.hpp"

namespace ecocompute {

/// What the user says of the files.
struct ImportOptions {
  /// They are someone else's results, which never count as the user's machine.
  bool as_published = false;
  /// These supply what another tool's results do not say. Empty if not given.
  std::string gpu;
  std::optional<int> cards;
  std::string model;
  std::string precision;
  std::string engine;
};

struct ImportOutcome {
  fs::path file;
  std::size_t added = 0;
  std::size_t already_stored = 0;
  /// What was left out, each as a clause.
  std::vector<std::string> passed_over;
  /// If set, nothing of the file was added.
  std::optional<Error> error;
  /// What was not understood: a column, a date, a card.
  std::vector<std::string> notes;
  /// A few commands that its rows now inform.
  std::vector<std::string> questions;
  /// Whether no row has an energy.
  bool speed_only = false;
};

/// `input` is a session's folder, a session, a report, a table, another tool's results, or a folder
/// to search for these.
/// A file that was named must hold a measurement; in a folder, one that holds none is passed over.
std::vector<ImportOutcome> import_into(const fs::path& store, const fs::path& input);
std::vector<ImportOutcome> import_with(const fs::path& store, const fs::path& input,
                                       const ImportOptions& options);

/// Removes the rows that came from a file or folder, or that have this session id, and returns how
/// many. Throws unreadable_input if `input` is neither there nor in the store.
std::size_t forget(const fs::path& store, const std::string& input);

}  // namespace ecocompute
