// A session under load on the page: its answer and its charts.
#pragma once

#include "model/session.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

/// A tile for each arm, with the highest load that it served.
Markup load_tiles(const Session& session);

/// Energy per request and its change against load, latency against load with the limits drawn, and
/// energy against latency. Their scales hold every level, however far the server fell behind.
Blocks load_charts(const Session& session);

}  // namespace ecocompute::page
