// Opens the files that a report names. Reports come from strangers, so nothing outside the report's
// own folder is ever read.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "io/descriptor.hpp"
#include "io/files.hpp"

namespace ecocompute {

/// About 60 million rows: ten days at 64 Hz.
inline constexpr std::uintmax_t kLargestTraceBytes = 1'000'000'000;

/// The folder that a report's traces lie in: that of the file itself, not of a link to it.
fs::path folder_of_report(const fs::path& report);

/// False for a root, a drive letter or a `..` part, under either kind of slash.
bool is_inner_path(std::string_view name);

class Sidecar {
 public:
  /// Throws invalid_input if `name` leaves `folder`, through a link too, or is no ordinary file
  /// that can be read; unreadable_input if it is past the limit.
  Sidecar(const fs::path& folder, const std::string& name);

  /// Call once.
  void stream(const std::function<void(std::string_view)>& consume) const;

  /// Instead of `stream`: copies it to a new file, and returns the SHA-256 of what was copied.
  std::string copy_to(const fs::path& target) const;

 private:
  Descriptor file_;
};

}  // namespace ecocompute
