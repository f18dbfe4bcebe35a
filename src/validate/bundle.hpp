// Packs reports, their traces and their hashes for submission.
#pragma once

#include <string>
#include <vector>

#include "io/env.hpp"
#include "validate/batch.hpp"

namespace ecocompute {

inline constexpr const char* kBundleFormat = "ecocompute-bundle/1";

/// One thing that is still wanted, and the packed reports that want it.
struct Lack {
  std::string what;
  std::vector<std::string> reports;
};

struct Bundle {
  std::size_t reports = 0;
  /// Unreadable, or failing their schema.
  std::vector<std::string> left_out;
  std::vector<Lack> for_level_c;
  std::vector<Lack> for_main_pool;
};

/// Throws a usage error if `out` exists, or names an archive that we do not write.
void check_bundle_target(const fs::path& out);

/// `out` becomes a folder, or an archive if it ends in .tar, .tar.gz or .tgz; whole or not at all.
/// Files are copied byte for byte.
Bundle write_bundle(const Batch& batch, const fs::path& out, const Env& env);

}  // namespace ecocompute
