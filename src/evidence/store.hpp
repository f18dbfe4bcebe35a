// The user's own results, in one SQLite file that many processes may write. See docs/store.md.
#pragma once

#include <cstddef>
#include <vector>

#include "evidence/observation.hpp"
#include "io/files.hpp"

namespace ecocompute {

/// In the data folder, which ECOCOMPUTE_HOME moves.
fs::path default_store_path();

/// In the order that they were added; none, and no file made, if there is no store yet.
/// Throws unreadable_input if the store is damaged or from a newer version.
std::vector<Observation> read_store(const fs::path& path);

/// How rows relate to what the store already has from their session.
enum class Standing {
  /// Rows of a table or a foreign report, whose session names are mere labels.
  separate,
  /// One report of one of our sessions: left out if the whole session is there.
  part_of_session,
  /// Results of one of our sessions: they replace its reports, and its results from before a
  /// resume.
  whole_session,
};

/// Adds all of `rows` that are new, or none if anything fails, and returns how many that was.
std::size_t add_to_store(const fs::path& path, const std::vector<Observation>& rows,
                         Standing standing);

}  // namespace ecocompute
