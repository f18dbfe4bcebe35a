// Reads a sweep's results.csv for what its sessions cannot tell: which cells were planned, and why
// some of them have no session.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/file/files.hpp"

namespace ecocompute {

inline constexpr const char* kResultsFileName = "results.csv";

/// A cell that a sweep planned, and that has no session to show. Both texts are shareable.
struct MissingCell {
  /// Its model and the settings in which the cells differ: "Qwen/Qwen2-72B (batch size 8)".
  std::string title;
  /// A clause, such as "FP16 does not fit, because its weights alone need 130 GiB of VRAM".
  std::string cause;
};

struct SweepCoverage {
  std::vector<MissingCell> missing;
  /// How many of the sessions are in a sweep's folder but not in its table, as those of an earlier
  /// version of its plan are.
  std::size_t unlisted = 0;
};

/// Compares `sessions`, which are folders, with the table of each sweep that holds any of them. A
/// table that cannot be read is passed over, with a warning.
SweepCoverage sweep_coverage(const std::vector<fs::path>& sessions, const Env& env);

}  // namespace ecocompute
