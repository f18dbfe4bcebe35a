// Fits a table to the text width of LaTeX's `article` class, at any of its three sizes of type.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "render/table.hpp"

namespace ecocompute {

/// A size of type, and how much of it the smallest page of `article` holds.
struct LatexFont {
  const char* command;
  double line_em;
  double page_lines;
  /// Whether it is so small that it is worth using only to keep a table in one piece.
  bool is_last_resort = false;
};

/// A name that is wider than this is broken into lines.
inline constexpr double kWidestNameEm = 10;

/// Which part of the table's cells a column shows. An interval is the text in brackets that follows
/// a figure.
enum class CellPart { whole, figure, interval, figure_over_interval };

struct LatexColumn {
  /// The position of its cells in the table's rows.
  std::size_t index = 0;
  Align align = Align::right;
  CellPart part = CellPart::whole;
  std::vector<std::string> heading_lines;
  double width_em = 0;
};

/// Columns that stand side by side, in one `tabular`.
struct LatexPanel {
  std::vector<LatexColumn> columns;
  double gap_em = 0;
  double width_em = 0;
};

struct LatexLayout {
  LatexFont font;
  /// The leading columns of words, apart from the last of them, which names the row. Rows that
  /// agree in all of these are a group.
  std::vector<std::size_t> group_columns;
  /// How many of the group columns are set as a line above their rows, and are in no panel.
  std::size_t as_headings = 0;
  /// There are several only if the figures of a row cannot fit side by side.
  std::vector<LatexPanel> panels;
};

/// The layouts that fit the width, from the best to the worst: all in columns, then with intervals
/// under their figures, then with headings in place of group columns, and then the same in smaller
/// type. If none fits, there is one of several panels. No layout leaves anything out.
std::vector<LatexLayout> fitting_layouts(const Table& table);

struct FigureAndInterval {
  std::string_view figure;
  std::string_view interval;
};

/// Splits "+7% (+5 to +9)" before its bracket. A heading and its unit are split in the same way.
FigureAndInterval split_at_bracket(std::string_view cell);

}  // namespace ecocompute
