// The second form of `optimize`, which sizes a fleet from a session: `optimize SESSION_DIR --demand
// N`.
#pragma once

#include "cli/subcommand.hpp"

namespace ecocompute {

/// Extends the command `optimize`, so that it also takes a session measured under load and a
/// demand.
Subcommand with_demand(Subcommand optimize);

}  // namespace ecocompute
