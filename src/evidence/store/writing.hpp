// Adds rows to the store, each under the file that it came from.
#pragma once

#include <cstddef>
#include <vector>

#include "evidence/store/source.hpp"
#include "model/measurement.hpp"
#include "model/session.hpp"

namespace ecocompute {

/// All the rows that one source file holds at present.
struct FileRows {
  SourceFile source;
  std::vector<Measurement> rows;
  /// Runs with no figure, which take away the file's earlier rows of the same conditions.
  std::vector<Measurement> failed_runs;

  bool empty() const { return rows.empty() && failed_runs.empty(); }
};

/// The rows of a session that was measured on this machine, and saved in `folder`.
FileRows measured_rows(const Session& session, const fs::path& folder);

/// What one file did to the store, in rows.
struct StoreChange {
  std::size_t added = 0;
  /// Rows that the file had before, and has now corrected.
  std::size_t replaced = 0;
  std::size_t already_stored = 0;
  /// Rows that the file had before, and that nothing in it corrects. They stay.
  std::size_t left_from_before = 0;
  /// Those of the replaced rows that stay all the same, since another source holds them.
  std::size_t held_elsewhere = 0;
};

/// Stores all of the files or, if anything fails, none. A file's rows replace its earlier rows of
/// the same conditions, session and time. A copy of a stored row becomes a further source of it.
std::vector<StoreChange> store_files(const fs::path& store, std::vector<FileRows> files);

}  // namespace ecocompute
