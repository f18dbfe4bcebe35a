// Imports users' files into the store, and suggests what to ask of them. A file is added whole or
// not at all, and no row is added twice.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file/files.hpp"
#include "formats/import/imported_rows.hpp"
#include "model/measurement.hpp"

namespace ecocompute {

struct ImportOutcome {
  fs::path file;
  std::size_t added = 0;
  /// Rows that the file had before, and has now corrected.
  std::size_t replaced = 0;
  std::size_t already_stored = 0;
  /// What was left out and why, each as a clause to put into a message.
  std::vector<std::string> passed_over;
  /// If set, nothing of the file was added.
  std::optional<Error> error;
  /// What was not understood: a column, a date, a card.
  std::vector<std::string> notes;
  /// A few commands whose answers now use the file's rows.
  std::vector<std::string> questions;
  /// Whether no row has an energy.
  bool speed_only = false;
};

/// An input is a session's folder, a session, a report, a table, another tool's results, or a
/// folder to search for these. There is an outcome for each file. One that was named must hold a
/// measurement; in a folder, one that holds none is passed over.
std::vector<ImportOutcome> import_files(const fs::path& store,
                                        const std::vector<std::string>& inputs,
                                        const ImportOptions& options);

// The commands that are suggested after an import.

inline constexpr std::size_t kMostQuestions = 4;

/// Commands that are ready for a shell: `advise` under the rows' own conditions where advice can
/// use the rows, and otherwise a `list` that shows them.
std::vector<std::string> suggest_commands(const std::vector<Measurement>& rows);

}  // namespace ecocompute
