// Packs reports, their traces and their hashes for submission.
#pragma once

#include <string>
#include <vector>

#include "base/env.hpp"
#include "validate/batch.hpp"

namespace ecocompute {

inline constexpr const char* kBundleFormat = "ecocompute-bundle/1";

/// A requirement for submission that is not met, and the packed reports that do not meet it.
struct UnmetRequirement {
  std::string what;
  std::vector<std::string> reports;
};

struct Bundle {
  std::size_t reports = 0;
  /// The files that were not packed, because they are unreadable or fail their schema.
  std::vector<std::string> left_out;
  std::vector<UnmetRequirement> for_level_c;
  std::vector<UnmetRequirement> for_main_pool;
};

/// Throws a usage error if `out` exists, or names an archive that we do not write.
void check_bundle_target(const fs::path& out);

/// Writes the bundle to `out`, whole or not at all. It is an archive if the name ends in .tar,
/// .tar.gz or .tgz, and otherwise a folder. Files are copied byte for byte, except for a report
/// that has to be cleaned of private details.
Bundle write_bundle(const Batch& batch, const fs::path& out, const Env& env);

}  // namespace ecocompute
