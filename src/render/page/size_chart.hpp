// The change in energy against the model's size: a chart for each card, stack, precision and batch.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "advice/advice.hpp"
#include "advice/comparisons/evidence_index.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

struct SizeSection {
  Blocks blocks;
  /// The rows in its charts, which belong to the evidence.
  MeasurementList shown;
};

SizeSection evidence_size_section(const EvidenceIndex& index);

/// The charts that hold rows of these sessions, then the curves of the same card and precision.
SizeSection sessions_size_section(const EvidenceIndex& index,
                                  const std::set<std::string>& session_ids);

/// The crossover of every chart that holds rows of these sessions, ordered by batch size.
std::vector<Crossover> charted_crossovers(const EvidenceIndex& index,
                                          const std::set<std::string>& session_ids);

}  // namespace ecocompute::page
