// How much of the host's CPU time was used, and how much of that by others.
#pragma once

#include <optional>

#include "core/session.hpp"

namespace ecocompute {

/// Clock ticks so far, of the CPUs that this process may use.
struct CpuTicks {
  double total = 0;
  double busy = 0;
  /// Of this process and all that it started.
  double ours = 0;
};

CpuTicks read_cpu_ticks();

/// Nothing if too few ticks lie between them to tell.
std::optional<HostLoad> host_load_between(const CpuTicks& start, const CpuTicks& end);

}  // namespace ecocompute
