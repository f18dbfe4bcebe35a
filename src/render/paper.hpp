// Sessions written up for a paper, in Markdown or LaTeX: a table of results with their confidence
// intervals and caveats, and a paragraph on the methods.
#pragma once

#include <string>
#include <vector>

#include "formats/sweep_table.hpp"
#include "render/markup.hpp"
#include "render/page/overview.hpp"

namespace ecocompute {

/// One table and one paragraph, however many sessions there are. A single session that measured a
/// KL divergence or an accuracy gets a second table, with the intervals of its quality. The table's
/// notes name the `missing` cells of the sessions' sweep.
std::string results_tables(const std::vector<page::SavedSession>& sessions,
                           const std::vector<MissingCell>& missing, Notation notation);

}  // namespace ecocompute
