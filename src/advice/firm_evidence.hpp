// The part of the evidence that is strong enough to decide in favour of quantizing.
#pragma once

#include <optional>
#include <vector>

#include "advice/evidence_index.hpp"

namespace ecocompute {

/// Leaves out stored rows that have doubts, and those that show no clear sign either alone or with
/// their repeats, such as a single pair of runs or an interval that spans zero. It also leaves out
/// stored rows without a comparison, such as a speed alone. Returns nothing if no row is left out.
std::optional<MeasurementList> firm_evidence(const EvidenceIndex& index);

}  // namespace ecocompute
