// How fast a session's arms should generate, before any has run.
#pragma once

#include <optional>
#include <vector>

#include "model/session.hpp"

namespace ecocompute {

/// For each arm, the seconds that one decoding step should take, or nothing where physics cannot
/// tell.
std::vector<std::optional<double>> modelled_steps(const Session& session,
                                                  const std::vector<Device>& cards);

}  // namespace ecocompute
