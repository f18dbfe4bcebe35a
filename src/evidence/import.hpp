// Adds users' files to the store: each whole or not at all, and nothing twice.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "io/files.hpp"

namespace ecocompute {

struct ImportOutcome {
  fs::path file;
  std::size_t added = 0;
  std::size_t already_stored = 0;
  /// What was left out, each as a clause.
  std::vector<std::string> passed_over;
  /// If set, nothing of the file was added.
  std::optional<Error> error;
};

/// `input` is a session's folder, a session, a report, a table, or a folder to search for these.
/// A file that was named must hold a measurement; in a folder, one that holds none is passed over.
std::vector<ImportOutcome> import_into(const fs::path& store, const fs::path& input);

}  // namespace ecocompute
