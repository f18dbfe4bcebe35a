// Two sessions side by side, in words and as a table.
#pragma once

#include <string>
#include <vector>

#include "compare/session_change.hpp"
#include "render/table.hpp"

namespace ecocompute {

/// "NF4 got worse: 41% more energy per token (30 to 53)."
std::string change_headline(const SessionChange& change);
/// A row for each arm, with its cost before and after.
Table change_table(const SessionChange& change);
/// What differs, what is not judged and why, and how the interval is made.
std::vector<std::string> change_remarks(const SessionChange& change);

std::string change_as_text(const SessionChange& change);
/// For a pull request's comment.
std::string change_as_markdown(const SessionChange& change);

}  // namespace ecocompute
