// A session at a glance: a bar for each arm, in energy, time and quality.
#pragma once

#include "model/session.hpp"
#include "render/chart/chart.hpp"

namespace ecocompute::page {

/// It has a group of bars for each quantity that the baseline and some other arm have. The session
/// is not under load.
Chart side_by_side_chart(const Session& session);

}  // namespace ecocompute::page
