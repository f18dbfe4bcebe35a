// How much of the host's CPU time was used, and how much of that by programs that we did not start.
#pragma once

#include <optional>

#include "model/session.hpp"

namespace ecocompute {

/// Clock ticks so far, of the CPUs that this process may use.
struct CpuTicks {
  double total = 0;
  double busy = 0;
  /// The ticks of this process and of all that it started.
  double ours = 0;
};

CpuTicks read_cpu_ticks();

/// The host's load between two readings. It is absent if too few ticks lie between them to tell.
std::optional<HostLoad> host_load_between(const CpuTicks& start, const CpuTicks& end);

}  // namespace ecocompute
