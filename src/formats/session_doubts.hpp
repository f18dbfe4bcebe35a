// A run's report is written before its session is judged, and never edited. So a doubt about its
// arm may stand only in the session.json above it, or in the manifest of its bundle.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/file/files.hpp"
#include "base/json.hpp"

namespace ecocompute {

/// How many folders above a report are searched for its session. The deepest report is
/// SESSION/ARM/REPEAT/LENGTH/energy.json.
inline constexpr int kDeepestReport = 4;

inline constexpr const char* kManifestFileName = "manifest.json";
/// The key for the time at which a run's session finished, and so judged the run. It appears in a
/// report's `provenance` and in a bundle's manifest.
inline constexpr const char* kJudgedKey = "judged_utc";

/// Whether an energy.json holds every doubt that its session had about its arm.
bool is_judged(const Json& report);

/// Looks up what a report's session decided about its arm. Each session is read only once, however
/// many reports ask. It is safe to use from many threads.
class SessionDoubts {
 public:
  /// Sets `withheld` in the energy.json that was read from `file`, if its session withheld the arm.
  /// If the session has finished, the report becomes judged.
  void add_to(Json& report, const fs::path& file);

 private:
  struct Verdict {
    std::optional<std::string> withheld;
    std::optional<std::string> judged_utc;
  };
  /// By session and arm.
  using Verdicts = std::map<std::pair<std::string, std::string>, Verdict>;

  static Verdicts read_verdicts(const fs::path& file);

  std::mutex mutex_;
  std::map<fs::path, Verdicts> by_file_;
};

}  // namespace ecocompute
