// Opens and scans the trace files that lie beside a report, its sidecars. Reports come from
// strangers, so nothing outside the report's own folder is ever read.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "io/descriptor.hpp"
#include "io/files.hpp"

namespace ecocompute {

/// The limit on a trace file: about 60 million rows, or ten days at 64 Hz.
inline constexpr std::uintmax_t kLargestTraceBytes = 1'000'000'000;

/// The folder that a report's traces lie in: that of the file itself, not of a link to it.
fs::path folder_of_report(const fs::path& report);

/// Whether `name` stays inside its folder. It does not if it has a root, a drive letter or a `..`
/// part, with either kind of slash.
bool is_inner_path(std::string_view name);

class Sidecar {
 public:
  /// Throws invalid_input if `name` leaves `folder`, through a link too, or is no ordinary file
  /// that can be read; unreadable_input if it is past the limit.
  Sidecar(const fs::path& folder, const std::string& name);

  /// Passes the file's bytes to `consume`, piece by piece. It may be called only once.
  void stream(const std::function<void(std::string_view)>& consume) const;

  /// Copies the file to `target`, and returns the SHA-256 of what was copied. Call either this or
  /// `stream`, but not both.
  std::string copy_to(const fs::path& target) const;

 private:
  Descriptor file_;
};

}  // namespace ecocompute
