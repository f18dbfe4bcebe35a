// Finds the reports among the files and folders that a user names, and validates them all.
#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "io/files.hpp"

namespace ecocompute {

struct ReportFile {
  fs::path path;
  /// Whether it was found in a folder rather than named, so that it may well be no report.
  bool found = false;

  /// Whether this is just another file in the folder, such as a model's configuration.
  bool is_stranger(const Json& document) const;
};

/// Files as named, and the .json, .yaml and .yml files under each folder in the order of their
/// paths. Hidden entries and links to folders are passed over.
std::vector<ReportFile> list_report_files(const std::vector<std::string>& names);

}  // namespace ecocompute
