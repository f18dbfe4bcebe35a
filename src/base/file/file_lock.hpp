// An exclusive lock between processes. The kernel frees it when its holder dies, kill -9 included.
#pragma once

#include <functional>
#include <optional>

#include "base/env.hpp"
#include "base/file/descriptor.hpp"
#include "base/file/files.hpp"

namespace ecocompute {

class FileLock {
 public:
  /// Nothing if another holder has it. Creates the file, and its folder, if they are missing.
  static std::optional<FileLock> try_acquire(const fs::path& path);

  /// Waits for the lock, calling `on_wait` once if it has to. Ctrl-C ends the wait.
  static FileLock acquire(const fs::path& path, const Env& env,
                          const std::function<void()>& on_wait);

 private:
  explicit FileLock(Descriptor file) : file_(std::move(file)) {}
  Descriptor file_;
};

}  // namespace ecocompute
