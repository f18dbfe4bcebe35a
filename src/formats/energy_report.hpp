// Writes energy.json, the protocol's report of one run, with its power traces.
#pragma once

#include <string>

#include "base/file/files.hpp"
#include "model/session.hpp"
#include "model/trace.hpp"

namespace ecocompute {

inline constexpr const char* kEnergySchema = "ecocompute-energy/1.3";

/// A run that succeeded and was measured with a sensor, together with its power traces.
struct TracedRun {
  const Run& run;
  const RunTraces& traces;
};

/// Where a run's files go, relative to the session's folder: "NF4/1", "NF4/1/320" under
/// --lengths, "NF4/1/prompt-1024" or "NF4/1/rate-4".
std::string run_folder(const Plan& plan, const Run& run);

/// Writes the report and its traces into the run's folder, and returns the report's path relative
/// to `session_folder`. `baseline` is the run that it pairs with; without one there is no delta.
std::string write_energy_report(const fs::path& session_folder, const Session& session,
                                const TracedRun& own, const TracedRun* baseline);

}  // namespace ecocompute
