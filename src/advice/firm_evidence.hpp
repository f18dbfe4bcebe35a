// The evidence without the stored rows that decide nothing by themselves.
#pragma once

#include <optional>
#include <vector>

#include "advice/evidence_index.hpp"

namespace ecocompute {

/// Leaves out stored rows that are doubted, and those that neither alone nor with their repeats
/// show a sign: one pair, or an interval that spans zero. It also leaves out stored rows
/// without a comparison, such as a speed alone. Nothing if no row is left out.
std::optional<MeasurementList> firm_evidence(const EvidenceIndex& index);

}  // namespace ecocompute
