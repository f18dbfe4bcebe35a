// The user's own results, in one SQLite file that many processes may write. See docs/evidence.md.
// Superseded by evidence/result_store.hpp.
#pragma once

#include <cstddef>
#include <vector>

#include "evidence/observation.hpp"
#include "evidence/result_store.hpp"
#include "io/files.hpp"

namespace ecocompute {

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
