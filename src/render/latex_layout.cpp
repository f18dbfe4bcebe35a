#include "render/latex_layout.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/text.hpp"
#include "render/latex_text.hpp"
#include "render/numbers.hpp"

namespace ecocompute {
namespace {

// Each is the least that the class allows at 10, 11 or 12 points, on letter or A4 paper.
constexpr LatexFont kSmallFont{"\\small", 35.5, 39};
constexpr LatexFont kFootnoteFont{"\\footnotesize", 38.8, 44};
constexpr LatexFont kScriptFont{"\\scriptsize", 42.2, 55, true};

constexpr double kWidestGapEm = 1.2;
constexpr double kComfortableGapEm = 1;
constexpr double kNarrowestGapEm = 0.7;
/// Kerning is not counted, and makes a few words slightly wider.
constexpr double kKerningAllowance = 1.01;
constexpr std::size_t kMostHeadingLines = 3;

using LatexColumns = std::vector<LatexColumn>;

std::vector<std::string> lines_within(std::string_view text, double width_em) {
  std::vector<std::string> lines;
  for (const std::string& word : split(text, ' ')) {
    if (lines.empty() || latex_width_em(lines.back() + " " + word) > width_em) {
      lines.push_back(word);
    } else {
      lines.back() += " " + word;
    }
  }
  return lines;
}

/// Stacks the heading's words, so that it is no wider than the cells if that can be. Its unit
/// stands alone on the last line.
LatexColumn with_heading(LatexColumn column, std::string_view words, std::string_view unit) {
  const std::size_t most_lines = kMostHeadingLines - (unit.empty() ? 0 : 1);
  double room_em = std::max(column.width_em, latex_width_em(unit));
  while (lines_within(words, room_em).size() > most_lines) room_em += 0.5;
  column.heading_lines = lines_within(words, room_em);
  if (!unit.empty()) column.heading_lines.emplace_back(unit);
  for (const std::string& line : column.heading_lines)
    column.width_em = std::max(column.width_em, latex_width_em(line));
  return column;
}

/// The two ways to set one column of the table. They differ only if its figures have intervals.
struct ColumnForms {
  LatexColumns flat;
  LatexColumns stacked;
};

ColumnForms column_forms(const Table& table, std::size_t index, bool names_groups) {
  const TableColumn& column = table.columns[index];
  double figures_em = 0;
  double intervals_em = 0;
  for (const TableRow& row : table.rows) {
    if (column.align == Align::left) {
      const double width_em = latex_width_em(row[index]);
      figures_em =
          std::max(figures_em, names_groups ? width_em : std::min(width_em, kWidestNameEm));
      continue;
    }
    const auto [figure, interval] = split_at_bracket(row[index]);
    figures_em = std::max(figures_em, latex_width_em(with_minus_signs(figure)));
    intervals_em = std::max(intervals_em, latex_width_em(with_minus_signs(interval)));
  }
  const auto sized = [&](CellPart part, double width_em) {
    return LatexColumn{.index = index, .align = column.align, .part = part, .width_em = width_em};
  };
  const auto [words, unit] = split_at_bracket(column.heading);
  if (intervals_em == 0) {
    const LatexColumn whole = with_heading(sized(CellPart::whole, figures_em), words, unit);
    return {{whole}, {whole}};
  }
  const double both_em = std::max(figures_em, intervals_em);
  return {{with_heading(sized(CellPart::figure, figures_em), words, ""),
           with_heading(sized(CellPart::interval, intervals_em), "", unit)},
          {with_heading(sized(CellPart::figure_over_interval, both_em), words, unit)}};
}

LatexColumns columns_in_form(std::span<const ColumnForms> forms, LatexColumns ColumnForms::* form) {
  LatexColumns columns;
  for (const ColumnForms& each : forms)
    columns.insert(columns.end(), (each.*form).begin(), (each.*form).end());
  return columns;
}

/// Spreads the columns as far apart as the line allows. Their gap is negative if they overflow it.
LatexPanel spread_columns(LatexColumns columns, const LatexFont& font) {
  double cells_em = 0;
  for (const LatexColumn& column : columns) cells_em += column.width_em * kKerningAllowance;
  const double gaps = std::max(1.0, static_cast<double>(columns.size()) - 1);
  // LaTeX is given half of the gap, with two decimals.
  const double gap_em =
      std::min(kWidestGapEm, std::floor((font.line_em - cells_em) / gaps * 50) / 50);
  return {std::move(columns), gap_em, cells_em + (gaps * gap_em)};
}

/// Each panel begins with the first column, which names the rows.
std::vector<LatexPanel> split_into_panels(const LatexColumns& columns) {
  std::vector<LatexPanel> panels;
  LatexColumns panel;
  for (const LatexColumn& column : columns) {
    panel.push_back(column);
    if (panel.size() <= 2 || spread_columns(panel, kFootnoteFont).gap_em >= kNarrowestGapEm)
      continue;
    panel.pop_back();
    panels.push_back(spread_columns(panel, kFootnoteFont));
    panel = {columns.front(), column};
  }
  panels.push_back(spread_columns(panel, kFootnoteFont));
  return panels;
}

}  // namespace

FigureAndInterval split_at_bracket(std::string_view cell) {
  const std::size_t at = cell.rfind(" (");
  if (at == std::string_view::npos || !cell.ends_with(')')) return {cell, {}};
  return {cell.substr(0, at), cell.substr(at + 1)};
}

std::vector<LatexLayout> fitting_layouts(const Table& table) {
  const std::vector<std::size_t> filled = filled_columns(table);
  const auto holds_words = [&](std::size_t at) { return table.columns[at].align == Align::left; };
  std::vector<std::size_t> groups(filled.begin(), std::ranges::find_if_not(filled, holds_words));
  if (!groups.empty()) groups.pop_back();
  std::vector<ColumnForms> forms;
  for (const std::size_t at : filled)
    forms.push_back(column_forms(table, at, forms.size() < groups.size()));

  std::vector<LatexLayout> layouts;
  const auto try_layout = [&](const LatexFont& font, std::size_t as_headings,
                              LatexColumns ColumnForms::* form, double least_gap_em) {
    LatexPanel panel =
        spread_columns(columns_in_form(std::span(forms).subspan(as_headings), form), font);
    if (panel.gap_em >= least_gap_em)
      layouts.push_back({font, groups, as_headings, {std::move(panel)}});
  };
  try_layout(kSmallFont, 0, &ColumnForms::flat, kComfortableGapEm);
  for (const LatexFont& font : {kFootnoteFont, kScriptFont}) {
    for (std::size_t as_headings = 0; as_headings <= groups.size(); ++as_headings) {
      try_layout(font, as_headings, &ColumnForms::flat, kNarrowestGapEm);
      try_layout(font, as_headings, &ColumnForms::stacked, kNarrowestGapEm);
    }
  }
  if (!layouts.empty()) return layouts;
  const LatexColumns columns =
      columns_in_form(std::span(forms).subspan(groups.size()), &ColumnForms::stacked);
  return {{kFootnoteFont, groups, groups.size(), split_into_panels(columns)}};
}

}  // namespace ecocompute
