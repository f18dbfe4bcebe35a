#include "render/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "render/markup.hpp"
#include "render/numbers.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kMostRowsOnPage = 1000;

std::string typeset_cell(const TableColumn& column, const std::string& cell) {
  return column.align == Align::right ? with_minus_signs(cell) : cell;
}

std::string markdown_cell(const std::string& text) {
  return " " + escape_text(Notation::markdown, text) + " |";
}

page::Markup html_note(const std::string& note) {
  return page::html(R"(<p class="note">{}</p>)", note);
}

}  // namespace

std::vector<TableColumn> table_columns(const std::vector<std::string>& names,
                                       const std::vector<std::string>& figures,
                                       const std::vector<std::string>& remarks) {
  std::vector<TableColumn> columns;
  for (const std::string& heading : names) columns.push_back({heading, Align::left});
  for (const std::string& heading : figures) columns.push_back({heading, Align::right});
  for (const std::string& heading : remarks) columns.push_back({heading, Align::left});
  return columns;
}

std::vector<std::size_t> filled_columns(const Table& table) {
  std::vector<std::size_t> filled;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const auto is_blank = [&](const TableRow& row) { return row.at(column).empty(); };
    if (!std::ranges::all_of(table.rows, is_blank)) filled.push_back(column);
  }
  return filled;
}

std::string take_shared_cell(std::vector<TableRow>& rows, std::size_t column) {
  const auto differs = [&](const TableRow& row) { return row[column] != rows[0][column]; };
  if (rows.empty() || std::ranges::any_of(rows, differs)) return "";
  std::string shared = rows[0][column];
  for (TableRow& row : rows) row[column].clear();
  return shared;
}

std::string table_as_markdown(const Table& table) {
  std::string headings = "|";
  std::string rule = "|";
  std::vector<std::string> lines(table.rows.size(), "|");
  for (const std::size_t at : filled_columns(table)) {
    const TableColumn& column = table.columns[at];
    headings += markdown_cell(column.heading);
    rule += column.align == Align::left ? " --- |" : " ---: |";
    for (std::size_t row = 0; row < lines.size(); ++row)
      lines[row] += markdown_cell(typeset_cell(column, table.rows[row][at]));
  }
  std::string text = headings + "\n" + rule + "\n";
  for (const std::string& line : lines) text += line + "\n";
  std::string sentences = table.caption;
  for (const std::string& note : table.notes) sentences += (sentences.empty() ? "" : " ") + note;
  return sentences.empty() ? text : text + "\n" + escape_text(Notation::markdown, sentences) + "\n";
}

page::Markup table_as_html(const Table& table) {
  using page::html;
  using page::Markup;
  std::vector<Markup> lines(std::min(table.rows.size(), kMostRowsOnPage));
  Markup head;
  // On a phone each cell stands under its own heading, which page.css takes from these variables.
  Markup variables;
  int shown = 0;
  for (const std::size_t at : filled_columns(table)) {
    const TableColumn& column = table.columns[at];
    const Markup style = column.align == Align::right ? html(R"( class="n")") : Markup();
    head += html("<th{}>{}</th>", style, column.heading);
    const std::string in_css =
        replace_all(replace_all(one_line(column.heading), "\\", "\\\\"), "'", "\\'");
    variables += html("--c{}:'{}';", ++shown, in_css);
    for (std::size_t row = 0; row < lines.size(); ++row)
      lines[row] += html("<td{}>{}</td>", style, typeset_cell(column, table.rows[row][at]));
  }
  Markup body;
  for (const Markup& line : lines) body += html("<tr>{}</tr>\n", line);
  Markup whole = html(
      R"(<table style="{}">{}<thead><tr>{}</tr></thead><tbody>{}</tbody></table>)", variables,
      table.caption.empty() ? Markup() : html("<caption>{}</caption>", table.caption), head, body);
  if (table.rows.size() > lines.size()) {
    whole +=
        html_note(fmt::format("These are the first {} of {}.", lines.size(), table.rows.size()));
  }
  for (const std::string& note : table.notes) whole += html_note(note);
  return whole;
}

}  // namespace ecocompute
