// Opens and scans the trace files that lie beside a report, its sidecars. Reports come from
// strangers, so nothing outside the report's own folder is ever read.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/file/descriptor.hpp"
#include "base/file/files.hpp"
#include "base/units.hpp"
#include "formats/trace_file.hpp"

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

// One pass over a trace file: its digest, its rows, and the figures of the parts that matter.

struct TraceScan {
  std::string sha256;
  std::size_t bytes = 0;
  bool plain_utf8 = true;
  /// The first fault in the file. If there is one, the fields below cover only the rows before it.
  std::optional<std::string> fault;
  TraceCut all;
  TraceCut by_rows;
  TraceCut by_time;
};

/// Reads the whole file. `rows`, counted from 0, chooses the part in `by_rows`, and `seconds`, on
/// the file's clock, the part in `by_time`. Both ranges include their ends.
TraceScan scan_trace(const Sidecar& file, const std::optional<Interval>& rows,
                     const std::optional<Interval>& seconds);

}  // namespace ecocompute
