// Removes source files from the store. A row is deleted when its last source is.
#pragma once

#include <cstddef>
#include <set>
#include <string>

#include "base/file/files.hpp"

namespace ecocompute {

struct Forgotten {
  std::size_t removed = 0;
  /// The rows that stay, since they have other sources.
  std::size_t kept = 0;
  /// The paths of those sources, where they have one.
  std::set<std::string> other_files;
};

/// Forgets a file, or every file below a folder, even one that was moved or deleted. A name that is
/// neither a path nor a source's is a session's id. Throws unreadable_input if it is none of these.
Forgotten forget(const fs::path& store, const std::string& name);

/// Removes the session's rows, whatever their sources. Throws unreadable_input if it has none.
Forgotten forget_session(const fs::path& store, const std::string& session_id);

}  // namespace ecocompute
