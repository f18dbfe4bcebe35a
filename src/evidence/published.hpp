// The tables of measurements that are built into the binary, and readers for folders with the same
// tables. See docs/evidence.md. The published comparisons come first: sessions.csv holds their
// conditions, and observations.csv their figures.
#pragma once

#include <vector>

#include "io/files.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// The published comparisons that are built into the binary, including superseded rows.
const std::vector<record::Measurement>& bundled_comparisons();

/// Reads comparisons from sessions.csv and observations.csv in `folder`. Rows whose basis is not
/// "measured" are left out.
std::vector<record::Measurement> read_published(const fs::path& folder);

}  // namespace ecocompute
