// Validation runs on several cores at once.
#pragma once

#include <optional>
#include <vector>

#include "validate/comparability.hpp"
#include "validate/report_files.hpp"
#include "validate/validate.hpp"

namespace ecocompute {

struct CheckedFile {
  fs::path path;
  /// Exactly one of these two is set.
  std::optional<Validation> validation;
  std::optional<Error> unreadable;
  std::optional<Placement> placement;
  /// The number of the report's comparable group, from 1. It is 0 for a file that is in no group.
  std::size_t group = 0;

  ExitCode exit_code() const;
};

struct Batch {
  std::vector<CheckedFile> files;
  /// Files in the folders that are no reports. A sound session.json is one of them.
  std::size_t passed_over = 0;
  /// The groups of reports that may be compared. The indices in them are into `files`.
  std::vector<ComparableGroup> groups;

  /// The highest exit code among the files.
  ExitCode exit_code() const;
};

Batch validate_files(const std::vector<ReportFile>& files, const ValidationOptions& options);

/// Returns an object for each file. Those in a group also have `comparable_group` and
/// `replication`.
Json batch_to_json(const Batch& batch, Profile profile);

}  // namespace ecocompute
