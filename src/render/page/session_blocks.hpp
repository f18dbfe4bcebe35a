// One session in words and tables.
#pragma once

#include <string>

#include "core/session.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

/// What to do, in a few words.
std::string headline_of(const Session& session);
/// "complete", "partial", "failed" or "unfinished".
std::string state_of(const Session& session);
/// The metered devices, or that there was no sensor.
std::string meter_of(const Session& session);

/// What was measured, what weakens it, and each arm's verdict.
Markup verdicts_of(const Session& session);
Blocks results_table(const Session& session);
/// The conditions, and every run folded away.
Blocks environment_of(const Session& session);

}  // namespace ecocompute::page
