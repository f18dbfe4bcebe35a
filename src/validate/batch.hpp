// Validates many files, on every core.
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
  /// With a placement: the number of its group, from 1.
  std::size_t group = 0;

  ExitCode exit_code() const;
};

struct Batch {
  std::vector<CheckedFile> files;
  /// Files in the folders that are no reports. A sound session.json is one of them.
  std::size_t passed_over = 0;
  /// Their indices are into `files`.
  std::vector<ComparableGroup> groups;

  /// The highest.
  ExitCode exit_code() const;
};

Batch validate_files(const std::vector<ReportFile>& files, const ValidationOptions& options);

/// An object for each file. Those in a group also have `comparable_group` and `replication`.
Json batch_to_json(const Batch& batch, Profile profile);

}  // namespace ecocompute
