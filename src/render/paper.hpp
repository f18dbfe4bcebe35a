// Sessions written up for a paper, in Markdown or LaTeX: tables of results with their confidence
// intervals and caveats, and a paragraph on the methods.
#pragma once

#include <string>
#include <vector>

#include "model/session.hpp"
#include "render/markup.hpp"
#include "render/page/overview.hpp"

namespace ecocompute {

/// A table and a paragraph on the methods for each session. If there are exactly two sessions of
/// the same plan, a table that compares them comes first.
std::string results_tables(const std::vector<page::SavedSession>& sessions, Notation notation);

// How a session was measured, as a paper's methods section would say it.

/// One paragraph of plain text, made from what the session recorded. The caller escapes it.
std::string methods_paragraph(const Session& session);

}  // namespace ecocompute
