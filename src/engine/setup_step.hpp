// Installs what an engine needs into the cache, from conda-forge or PyPI, and runs the other slow
// programs that come before any metering, such as a converter.
#pragma once

#include <optional>
#include <string>

#include "io/child_process.hpp"
#include "io/env.hpp"

namespace ecocompute {

/// Runs it to its end, showing `activity` and the time so far. Returns nothing on success, else how
/// it ended, with its last words: "exited with status 1; its last words: ...".
std::optional<std::string> run_setup_step(const Command& command, const std::string& activity,
                                          const Env& env);

}  // namespace ecocompute
