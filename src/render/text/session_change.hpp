// What `compare` found between an earlier session and a later one, in words and as a table.
#pragma once

#include <string>
#include <vector>

#include "derive/session_change.hpp"
#include "render/table.hpp"
#include "render/terminal_text.hpp"

namespace ecocompute {

/// "NF4 got worse: 41% more energy per token (30 to 53)."
std::string change_headline(const SessionChange& change);
/// A row for each arm with its energy, or else its time, before and after. A table of quality
/// follows if any figure of it has changed.
std::vector<Table> change_tables(const SessionChange& change);
/// Sentences that say how the two sessions differ, which arms are not judged and why, and what the
/// confidence intervals allow for.
std::vector<std::string> change_remarks(const SessionChange& change);

std::string change_as_text(const SessionChange& change, const Terminal& terminal);
/// The same as Markdown, for a comment on a pull request.
std::string change_as_markdown(const SessionChange& change);

}  // namespace ecocompute
