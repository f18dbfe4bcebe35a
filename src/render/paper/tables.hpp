// The tables of a paper: which figures they show, under which headings, with which notes.
#pragma once

#include <vector>

#include "render/paper/rows.hpp"
#include "render/table.hpp"

namespace ecocompute {

/// The table of results. A single session with a KL divergence or an accuracy has its quality in a
/// second table, since the intervals would not fit beside the energy. Only LaTeX, whose page has
/// a fixed width, may leave columns out.
std::vector<Table> paper_tables(const PaperRows& paper, Notation notation);

}  // namespace ecocompute
