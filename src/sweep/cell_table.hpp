// A table for the terminal whose rows belong to a sweep's cells.
#pragma once

#include <vector>

#include "render/table.hpp"
#include "render/terminal_text.hpp"
#include "sweep/cell_labels.hpp"

namespace ecocompute {

struct CellTable {
  /// It has no columns for the cells' settings, and no caption or notes.
  Table table;
  /// The cell and the tone of each row. There may be fewer tones than rows.
  std::vector<const Cell*> cells;
  std::vector<Tone> tones;
};

/// Whether the table fits the terminal with the cells' settings as its first columns.
bool fits_with_settings(const CellTable& table, const CellLabels& labels, const Terminal& terminal);

/// Adds the table with those columns if it fits, and else with each cell's title above its rows.
void add_cell_table(TerminalText& text, const CellTable& table, const CellLabels& labels);

}  // namespace ecocompute
