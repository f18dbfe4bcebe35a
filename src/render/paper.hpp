// Sessions written up for a paper, in Markdown or LaTeX: a table of results with their confidence
// intervals and caveats, and a paragraph on the methods.
#pragma once

#include <string>
#include <vector>

#include "render/markup.hpp"
#include "render/page/overview.hpp"

namespace ecocompute {

/// One table and one paragraph, however many sessions there are. A single session that measured a
/// KL divergence or an accuracy gets a second table, with the intervals of its quality.
std::string results_tables(const std::vector<page::SavedSession>& sessions, Notation notation);

}  // namespace ecocompute
