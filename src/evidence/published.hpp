// The published measurements: a table of sessions and one of observations. See docs/evidence.md.
#pragma once

#include <vector>

#include "io/files.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// Those built into the binary, superseded rows included.
const std::vector<record::Measurement>& bundled_comparisons();

/// From sessions.csv and observations.csv in `folder`. Rows whose basis is not "measured" are left
/// out.
std::vector<record::Measurement> read_published(const fs::path& folder);

}  // namespace ecocompute
