// The tables that the page of evidence carries as CSV, for question.js and explorer.js to read.
#pragma once

#include <cstddef>

#include "evidence/evidence.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

struct EvidenceRows {
  /// The explorer's place, a table of the sources, and the rows. It is empty if there are none.
  Blocks explorer;
  /// Hidden tables of the cards and the models, by which the page reads a question while offline.
  Markup names;
  std::size_t count = 0;
  /// How many stored rows had no room. The page keeps the newest row of each card and model first,
  /// and then that of each format, so that a large store loses repeats before it loses subjects.
  std::size_t left_out = 0;
};

/// Synthetic weights and withheld results are left out.
EvidenceRows embed_evidence(const Evidence& evidence);

}  // namespace ecocompute::page
