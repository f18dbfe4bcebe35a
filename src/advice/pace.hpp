// How fast a session's arms should generate, before any has run.
#pragma once

#include <optional>
#include <vector>

#include "core/session.hpp"

namespace ecocompute {

/// For each arm, the seconds for one token of each sequence; nothing where physics cannot tell.
std::vector<std::optional<double>> modelled_steps(const Session& session,
                                                  const std::vector<Device>& cards);

}  // namespace ecocompute
