// The status of work that goes through a file's bytes, such as a download or a checksum.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "base/env.hpp"

namespace ecocompute {

/// Removes its status when it ends.
class ByteProgress {
 public:
  ByteProgress(std::string activity, std::optional<std::int64_t> total, const Env& env);
  ByteProgress(const ByteProgress&) = delete;
  ByteProgress& operator=(const ByteProgress&) = delete;
  ~ByteProgress() { env_.clear_status(); }

  /// `fresh` is the part of `done` that was done since this began, which gives the speed.
  void show(std::int64_t done, std::int64_t fresh) const;

 private:
  std::string activity_;
  std::optional<std::int64_t> total_;
  const Env& env_;
  Stopwatch watch_;
};

/// The file's SHA-256. The status gives the last part of `name`. Throws as soon as a stop is
/// requested.
std::string hash_with_progress(const fs::path& path, const fs::path& name, const Env& env);

}  // namespace ecocompute
