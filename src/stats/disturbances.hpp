// What, other than the arms themselves, moved a session's figures: outliers, drift and the host.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/session.hpp"

namespace ecocompute {

struct Disturbance {
  /// The arm that it touched; absent if it touched all.
  std::optional<std::string> arm;
  /// Names the runs, the likely cause and a remedy.
  std::string warning;
};

std::vector<Disturbance> find_disturbances(const Session& session);

/// Names the runs in which other programs left the engine short of CPUs, if there are any.
std::optional<std::string> loaded_host_warning(const Session& session);

}  // namespace ecocompute
