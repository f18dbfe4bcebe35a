// What, other than the arms themselves, moved a session's figures: outliers, drift and the host.
#pragma once

#include <optional>
#include <vector>

#include "model/session.hpp"

namespace ecocompute {

/// Each outlier names its runs and its arm. A drift touches every arm, and so names none.
std::vector<Doubt> find_disturbances(const Session& session);

/// Names the runs in which other programs left the engine short of CPUs, if there are any.
std::optional<Doubt> find_loaded_host(const Session& session);

}  // namespace ecocompute
