// A new folder that appears whole or not at all.
#pragma once

#include "io/files.hpp"

namespace ecocompute {

/// Throws a usage error unless `target` is absent or an empty folder.
void require_new_path(const fs::path& target);

class StagedFolder {
 public:
  /// Makes a hidden folder beside `target`, which must be unused.
  explicit StagedFolder(const fs::path& target);
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;
  /// Removes what was not committed.
  ~StagedFolder();

  const fs::path& path() const { return path_; }
  void commit() { fs::rename(path_, target_); }

 private:
  fs::path target_;
  fs::path path_;
};

}  // namespace ecocompute
