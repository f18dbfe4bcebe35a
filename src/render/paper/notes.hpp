// What a reader of a paper's table must know about its rows before citing them.
#pragma once

#include <string>
#include <vector>

#include "render/paper/rows.hpp"

namespace ecocompute {

struct RowNotes {
  /// For each row, the letters of its notes: "a", "a,c" or nothing.
  std::vector<std::string> marks;
  /// Each caveat once, after its letter: "(a) The server fell behind the load."
  std::vector<std::string> sentences;
};

RowNotes row_notes(const PaperRows& paper);

/// Why the figures of the row's quality may not show its true loss, if that is so.
std::vector<std::string> quality_caveats(const PaperRow& row);

}  // namespace ecocompute
