// The evidence without the stored rows that decide nothing by themselves.
#pragma once

#include <optional>
#include <vector>

#include "advice/evidence_index.hpp"

namespace ecocompute {

/// Leaves out stored rows that are doubted, and those that neither alone nor with their repeats
/// show a sign: one pair, or an interval that spans zero. Nothing if there are none such.
std::optional<std::vector<Observation>> firm_evidence(const EvidenceIndex& index);

}  // namespace ecocompute
