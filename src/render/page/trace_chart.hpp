// Power over the whole of a run, with its phases.
#pragma once

#include "core/session.hpp"
#include "io/env.hpp"
#include "io/files.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

/// One run of each arm on shared axes and, folded away, others up to `most` in all. A trace that
/// cannot be read is named instead, and is a warning.
Blocks trace_charts(const fs::path& folder, const Session& session, std::size_t most,
                    const Env& env);

}  // namespace ecocompute::page
