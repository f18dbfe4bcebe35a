// One pass over a trace file: its digest, its rows, and the figures of the parts that matter.
#pragma once

#include <optional>
#include <string>

#include "core/units.hpp"
#include "report/trace_reader.hpp"
#include "validate/sidecar.hpp"

namespace ecocompute {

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
