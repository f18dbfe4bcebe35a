// One arm under load: started once, warmed up, and then driven at each level in ascending order.
//
//   cool down | start, load | warm up | level | wait for idle | level | ... | score quality
#pragma once

#include <vector>

#include "base/file/files.hpp"
#include "load/workload_file.hpp"
#include "measure/protocol/trial.hpp"

namespace ecocompute {

/// The file in `folder` that holds the requests of a run under load until its repeat ends.
fs::path pending_requests_path(const fs::path& folder, const Run& run);

/// Returns `run` once for each level, with figures or an error: a server that ends under one level
/// costs that and the higher ones only. Throws if it fails before the first. `rows` are the
/// workload's, or none.
std::vector<WindowOfRun> run_levels(const TrialSetup& setup, const Arm& arm,
                                    const PreparedArm& prepared, Run& run, const TrialHooks& hooks,
                                    const std::vector<WorkloadRow>& rows, const fs::path& folder);

}  // namespace ecocompute
