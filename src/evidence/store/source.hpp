// Where stored rows came from. These paths stay in the store: no row that is read carries them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/file/files.hpp"

namespace ecocompute {

class StoreFile;

struct SourceFile {
  /// The absolute path, with symbolic links resolved. It is empty for a pipe.
  std::string path;
  /// Identifies the file after it has moved: a session's id, or else the SHA-256 of its bytes.
  std::string fingerprint;
  bool is_session = false;
};

/// The form of `file` that SourceFile::path holds.
std::string source_path(const fs::path& file);

/// Whether the path certainly does not exist. It is false if we lack the permission to look.
bool is_gone(const std::string& path);

/// The ids of the stored sources that `file` was before it moved: they have its fingerprint, and
/// it is no longer where they say.
std::vector<std::int64_t> sources_before_move(StoreFile& store, const SourceFile& file);

}  // namespace ecocompute
