// Tables and paragraphs in Markdown and LaTeX, in which names stay text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "render/table.hpp"

namespace ecocompute {

enum class Notation { markdown, latex };

/// On one line. LaTeX needs no package for it.
std::string escaped_for(Notation notation, std::string_view text);

/// As format_table: the first row is the heading, the first `text_columns` align left, and columns
/// with nothing under their heading are left out.
std::string table_in(Notation notation, const std::vector<TableRow>& rows,
                     std::size_t text_columns = 1);

}  // namespace ecocompute
