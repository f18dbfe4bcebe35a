// Power over the whole of a run, with its phases.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/file/files.hpp"
#include "model/session.hpp"
#include "model/trace.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

/// Power charts of at most `most` runs, on shared axes. The first run of each arm is shown, and the
/// others are collapsed. A trace that cannot be read gets a note and a warning instead.
Blocks trace_charts(const fs::path& folder, const Session& session, std::size_t most,
                    const Env& env);

// A run's power trace, read back from its folder and thinned to what a chart can show.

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
