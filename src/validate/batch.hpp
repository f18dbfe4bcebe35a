// Finds the reports among the files and folders that a user names, and validates them all.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file/files.hpp"
#include "base/json.hpp"
#include "validate/comparability.hpp"
#include "validate/validate.hpp"

namespace ecocompute {

struct ReportFile {
  fs::path path;
  /// Whether it was found in a folder rather than named, so that it may well be no report.
  bool found = false;

  /// Whether this is just another file in the folder, such as a model's configuration.
  bool is_unrelated_file(const Json& document) const;
};

/// Files as named, and the .json, .yaml and .yml files under each folder in the order of their
/// paths. Hidden entries and links to folders are passed over.
std::vector<ReportFile> list_report_files(const std::vector<std::string>& names);

// Validation runs on several cores at once.

struct CheckedFile {
  fs::path path;
  /// Exactly one of these two is set.
  std::optional<Validation> validation;
  std::optional<Error> unreadable;
  std::optional<ComparableReport> comparable_report;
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
