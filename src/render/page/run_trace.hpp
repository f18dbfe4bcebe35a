// A run's power trace, read back from its folder and thinned to what a chart can show.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/session.hpp"
#include "core/trace.hpp"
#include "io/files.hpp"

namespace ecocompute::page {

struct RunTrace {
  const Run* run = nullptr;
  /// The trace, split wherever readings are missing. Of each slice of time, only the lowest and the
  /// highest reading are kept.
  std::vector<Trace> pieces;
  std::map<std::string, double> phases;
};

/// Nothing if the run's sensor leaves no trace. Throws if a file is missing, lies outside `folder`,
/// is damaged, or does not add up to the run's energy.
std::optional<RunTrace> read_run_trace(const fs::path& folder, const Run& run);

}  // namespace ecocompute::page
