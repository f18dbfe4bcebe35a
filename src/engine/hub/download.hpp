// Downloading one large file: resumed where it broke off, and checked before it counts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/hub/transfer.hpp"
#include "io/env.hpp"
#include "io/files.hpp"

namespace ecocompute {

struct Download {
  std::string url;
  std::optional<std::string> token;
  /// The file's name in progress lines and errors.
  std::string name;
  std::optional<std::int64_t> bytes;
  std::optional<std::string> sha256;
};

/// Downloads to `path`.incomplete, which a later call continues, and renames that to `path` when it
/// is whole. Returns the last reply, which is ok() if the file is there. Throws if the content is
/// wrong or cannot be stored.
HttpReply download_file(const Download& download, const fs::path& path, const Env& env);

}  // namespace ecocompute
