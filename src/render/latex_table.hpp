// A table as LaTeX that needs no package, and that stays within the pages of the `article` class.
#pragma once

#include <string>

#include "render/table.hpp"

namespace ecocompute {

/// What a cell holds if its figure or condition is unknown, or does not apply.
inline constexpr const char* kNoValueMark = "–";

/// A `table` environment with the caption above and the notes below. A table that is too long for a
/// page goes on in further ones, under the same number. Leading columns of words are shown only
/// where they change, so rows that share them should be next to each other.
/// `label` is the name for \ref, if there is one, and is written as it is.
std::string table_as_latex(const Table& table, const std::string& label = {});

}  // namespace ecocompute
