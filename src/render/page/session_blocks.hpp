// The parts of the HTML page that describe one session: its verdicts, results and environment.
#pragma once

#include <string>

#include "model/session.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

/// The page's headline: the session's recommendation in a few words, or why it has none.
std::string session_headline(const Session& session);
/// "complete", "partial", "failed" or "unfinished".
std::string completion_state(const Session& session);
/// The metered devices, or that there was no sensor.
std::string metered_devices_text(const Session& session);

/// A line on what was measured, a tile with each arm's verdict, and the session's caveats.
Markup verdict_tiles(const Session& session);
Blocks results_table(const Session& session);
/// The hardware, software and workload, and a collapsed table of every run.
Blocks environment_blocks(const Session& session);

}  // namespace ecocompute::page
