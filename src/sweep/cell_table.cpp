#include "sweep/cell_table.hpp"

#include <algorithm>
#include <utility>

#include "render/line_breaks.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kIndentUnderTitle = 2;

Table with_settings(const CellTable& source, const CellLabels& labels) {
  Table table{table_columns(labels.headings())};
  table.columns.insert(table.columns.end(), source.table.columns.begin(),
                       source.table.columns.end());
  for (std::size_t at = 0; at < source.cells.size(); ++at) {
    TableRow& row = table.rows.emplace_back(labels.values(*source.cells[at]));
    row.insert(row.end(), source.table.rows[at].begin(), source.table.rows[at].end());
  }
  return table;
}

/// Whether each row takes one line, and so is neither wrapped nor split into parts.
bool fits_on_lines(const Table& table, const Terminal& terminal) {
  std::size_t lines = 0;
  for (const TableLine& line : break_table(table, terminal.columns)) {
    if (text_width(line.text) > terminal.columns) return false;
    if (line.row) ++lines;
  }
  return lines == table.rows.size();
}

}  // namespace

bool fits_with_settings(const CellTable& table, const CellLabels& labels,
                        const Terminal& terminal) {
  return fits_on_lines(with_settings(table, labels), terminal);
}

void add_cell_table(TerminalText& text, const CellTable& table, const CellLabels& labels) {
  const Terminal& terminal = text.terminal();
  const Table whole = with_settings(table, labels);
  if (labels.headings().empty() || fits_on_lines(whole, terminal))
    return text.table(whole, table.tones);
  const std::size_t room = std::max(terminal.columns, 2 * kIndentUnderTitle) - kIndentUnderTitle;
  std::string last_title;
  for (const TableLine& line : break_table(table.table, room)) {
    if (line.text.empty()) text.blank_line();
    const std::string title = line.row ? labels.title(*table.cells[*line.row]) : "";
    if (std::exchange(last_title, title) != title) text.paragraph(title);
    Tone tone = line.row ? Tone::plain : Tone::strong;
    if (line.row && *line.row < table.tones.size()) tone = table.tones[*line.row];
    text.paragraph(line.text, tone, kIndentUnderTitle);
  }
}

}  // namespace ecocompute
