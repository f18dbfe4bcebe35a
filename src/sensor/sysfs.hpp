// Reads sysfs, where the kernel keeps one value in each file.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/env.hpp"
#include "base/file/files.hpp"

namespace ecocompute {

/// /sys, unless ECOCOMPUTE_SYSFS replaces it.
fs::path sysfs_root(const Env& env);

/// The file's text, trimmed. It is absent if the file is missing, forbidden or empty.
std::optional<std::string> read_attribute(const fs::path& file);
std::optional<double> read_numeric_attribute(const fs::path& file, double scale = 1);
/// The errno of opening or reading it; 0 if both succeed.
int attribute_error(const fs::path& file);

/// The entries of `folder` whose names start with `prefix`, with card2 before card10.
std::vector<fs::path> entries_starting_with(const fs::path& folder, std::string_view prefix);

}  // namespace ecocompute
