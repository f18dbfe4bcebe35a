// A run's report is written before its session is judged, and never edited. So a doubt about its
// arm may stand only in the session.json above it, or in the manifest of its bundle.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "core/json.hpp"
#include "io/files.hpp"

namespace ecocompute {

inline constexpr const char* kManifestFileName = "manifest.json";

/// Reads each session once, however many reports ask. Safe on many threads.
class SessionDoubts {
 public:
  /// Sets `withheld` in the energy.json that was read from `file`, if its session withheld the arm.
  void add_to(Json& report, const fs::path& file);

 private:
  /// Reasons, by session and arm.
  using Reasons = std::map<std::pair<std::string, std::string>, std::string>;

  static Reasons read_reasons(const fs::path& file);

  std::mutex mutex_;
  std::map<fs::path, Reasons> by_file_;
};

}  // namespace ecocompute
