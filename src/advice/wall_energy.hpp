// An answer at the wall, where the host's power is added to both formats. See core/wall.hpp.
#pragma once

#include "advice/advice.hpp"

namespace ecocompute {

/// Works out `break_even_host_watts` and `wall` from the answer's energies and speeds.
void add_wall_figures(Advice& advice);

}  // namespace ecocompute
