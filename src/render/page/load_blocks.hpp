// A session under load on the page: its answer and its charts.
#pragma once

#include "core/session.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

/// A tile with the capacity of each arm but the baseline, or of the baseline if it is the only arm.
Markup load_tiles(const Session& session);

/// Energy per request and its change against load, latency against load with the limits drawn, and
/// energy against latency.
Blocks load_charts(const Session& session);

}  // namespace ecocompute::page
