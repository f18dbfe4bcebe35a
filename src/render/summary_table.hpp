// The one table that `measure` prints: the figures that its verdict follows, within 80 columns.
#pragma once

#include "model/session.hpp"
#include "render/table.hpp"

namespace ecocompute {

/// It has a row for each of the session's results. Power and energy are those at the wall if the
/// plan has --host-watts, and energy is for each answer or request where there are those.
Table summary_table(const Session& session);

}  // namespace ecocompute
