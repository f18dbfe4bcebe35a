// `optimize SESSION_DIR --demand N`.
#pragma once

#include "cli/subcommand.hpp"

namespace ecocompute {

/// `optimize`, which then also takes a session under load and a demand.
Subcommand with_demand(Subcommand optimize);

}  // namespace ecocompute
