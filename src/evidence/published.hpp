// The published measurements: a table of sessions and one of observations. See docs/evidence.md.
#pragma once

#include <vector>

#include "evidence/observation.hpp"
#include "io/files.hpp"

namespace ecocompute {

/// Those built into the binary, superseded rows included.
const std::vector<Observation>& bundled_observations();

/// From sessions.csv and observations.csv in `folder`. Rows whose basis is not "measured" are left
/// out.
std::vector<Observation> read_published(const fs::path& folder);

}  // namespace ecocompute
