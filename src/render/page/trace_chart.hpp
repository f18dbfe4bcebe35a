// Power over the whole of a run, with its phases.
#pragma once

#include "core/session.hpp"
#include "io/env.hpp"
#include "io/files.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

/// Power charts of at most `most` runs, on shared axes. The first run of each arm is shown, and the
/// others are collapsed. A trace that cannot be read gets a note and a warning instead.
Blocks trace_charts(const fs::path& folder, const Session& session, std::size_t most,
                    const Env& env);

}  // namespace ecocompute::page
