#include "render/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "render/markup.hpp"
#include "render/numbers.hpp"
#include "render/terminal_text.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kMostRowsOnPage = 1000;

std::string typeset_cell(const TableColumn& column, const std::string& cell) {
  return column.align == Align::right ? with_minus_signs(cell) : cell;
}

/// What Markdown and LaTeX have in common: the text of a table, escaped and ready to be joined.
struct EscapedTable {
  std::vector<Align> alignments;
  TableRow headings;
  std::vector<TableRow> rows;
  /// The caption and the notes.
  std::string paragraph;
};

EscapedTable escape_table(const Table& table, Notation notation) {
  EscapedTable escaped;
  escaped.rows.resize(table.rows.size());
  for (const std::size_t at : filled_columns(table)) {
    const TableColumn& column = table.columns[at];
    escaped.alignments.push_back(column.align);
    escaped.headings.push_back(escape_text(notation, column.heading));
    for (std::size_t row = 0; row < table.rows.size(); ++row)
      escaped.rows[row].push_back(escape_text(notation, typeset_cell(column, table.rows[row][at])));
  }
  std::string sentences = table.caption;
  for (const std::string& note : table.notes) sentences += (sentences.empty() ? "" : " ") + note;
  escaped.paragraph = escape_text(notation, sentences);
  return escaped;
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

std::string table_as_text(const Table& table) {
  TerminalText text({.columns = 100000});
  text.table(table);
  return text.text();
}

std::string table_as_markdown(const Table& table) {
  const EscapedTable escaped = escape_table(table, Notation::markdown);
  const auto line = [](const TableRow& cells) {
    return fmt::format("| {} |\n", fmt::join(cells, " | "));
  };
  TableRow rule;
  for (const Align align : escaped.alignments)
    rule.emplace_back(align == Align::left ? "---" : "---:");
  std::string text = line(escaped.headings) + line(rule);
  for (const TableRow& row : escaped.rows) text += line(row);
  return escaped.paragraph.empty() ? text : text + "\n" + escaped.paragraph + "\n";
}

std::string table_as_latex(const Table& table) {
  const EscapedTable escaped = escape_table(table, Notation::latex);
  const auto line = [](const TableRow& cells) {
    return fmt::format("{} \\\\\n", fmt::join(cells, " & "));
  };
  std::string text = "\\begin{table}\n\\centering\n";
  if (!escaped.paragraph.empty()) text += "\\caption{" + escaped.paragraph + "}\n";
  text += "\\begin{tabular}{";
  for (const Align align : escaped.alignments) text += align == Align::left ? 'l' : 'r';
  text += "}\n\\hline\n" + line(escaped.headings) + "\\hline\n";
  for (const TableRow& row : escaped.rows) text += line(row);
  return text + "\\hline\n\\end{tabular}\n\\end{table}\n";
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
