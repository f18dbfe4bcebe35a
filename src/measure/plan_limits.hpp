// Refuses plans whose settings are each in range, but together ask for more than the load client
// can send, or for a measurement that would not end.
#pragma once

#include <cstddef>

#include "model/plan.hpp"

namespace ecocompute {

/// Throws a SettingError that gives the limit and what to lower. These limits hold on any machine.
/// `prompts` is the number of prompts in the file of --prompts, once that has been read.
void require_feasible(const Plan& plan, std::size_t prompts = 1);

/// Throws a SettingError if this process may not open a socket for each request in flight.
void require_enough_sockets(const Plan& plan);

}  // namespace ecocompute
