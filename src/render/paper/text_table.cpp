#include "render/paper/text_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <span>

#include "core/text.hpp"
#include "render/page/markup.hpp"

namespace ecocompute {
namespace {

std::string in_latex(std::string_view character, std::string_view rest) {
  // Brackets and stars would continue the \\ before them. A quote is active under babel.
  static const std::map<std::string_view, const char*> commands{{"\\", "\\textbackslash{}"},
                                                                {"~", "\\textasciitilde{}"},
                                                                {"^", "\\textasciicircum{}"},
                                                                {"<", "\\textless{}"},
                                                                {">", "\\textgreater{}"},
                                                                {"|", "\\textbar{}"},
                                                                {"`", "\\textasciigrave{}"},
                                                                {"\"", "\\texttt{\\char34}"},
                                                                {"[", "{[}"},
                                                                {"]", "{]}"},
                                                                {"*", "{*}"},
                                                                {"−", "$-$"},
                                                                {"×", "$\\times$"},
                                                                {"·", "$\\cdot$"},
                                                                {"\uFFFD", "?"}};
  if (const auto found = commands.find(character); found != commands.end()) return found->second;
  if (character == "-" && rest.starts_with('-')) return "-{}";
  return (contains("#$%&_{}", character) ? "\\" : "") + std::string(character);
}

std::string in_markdown(std::string_view character, std::string_view rest, bool after_word) {
  // Between letters an underscore is no emphasis, and Q4_K_M should stay easy to read.
  if (character == "_" && after_word && !rest.empty() && std::isalnum(rest[0] & 0xFF) != 0)
    return "_";
  // In a pull request's comment it would call on somebody, escaped or not.
  if (character == "@") return "@&#8203;";
  return (contains("\\`*_[]<>|~&#$", character) ? "\\" : "") + std::string(character);
}

}  // namespace

std::string escaped_for(Notation notation, std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    std::string_view character = page::take_character(text);
    if (character == "\n" || character == "\t") character = " ";
    const bool after_word = !escaped.empty() && std::isalnum(escaped.back() & 0xFF) != 0;
    escaped += notation == Notation::latex ? in_latex(character, text)
                                           : in_markdown(character, text, after_word);
  }
  return escaped;
}

std::string table_in(Notation notation, const std::vector<TableRow>& rows,
                     std::size_t text_columns) {
  const bool latex = notation == Notation::latex;
  std::vector<TableRow> shown(rows.size());
  TableRow alignments;
  for (std::size_t column = 0; column < rows.at(0).size(); ++column) {
    const auto is_blank = [&](const TableRow& row) { return row.at(column).empty(); };
    if (std::ranges::all_of(std::span(rows).subspan(1), is_blank)) continue;
    for (std::size_t i = 0; i < rows.size(); ++i)
      shown[i].push_back(escaped_for(notation, rows[i].at(column)));
    if (column < text_columns) {
      alignments.emplace_back(latex ? "l" : "---");
    } else {
      alignments.emplace_back(latex ? "r" : "---:");
    }
  }
  const auto line = [&](const TableRow& row) {
    return latex ? fmt::format("{} \\\\\n", fmt::join(row, " & "))
                 : fmt::format("| {} |\n", fmt::join(row, " | "));
  };
  std::string body;
  for (const TableRow& row : std::span(shown).subspan(1)) body += line(row);
  if (!latex) return line(shown[0]) + line(alignments) + body;
  return fmt::format("\\begin{{tabular}}{{{}}}\n\\hline\n{}\\hline\n{}\\hline\n\\end{{tabular}}\n",
                     fmt::join(alignments, ""), line(shown[0]), body);
}

}  // namespace ecocompute
