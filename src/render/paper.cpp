#include "render/paper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/text.hpp"
#include "render/latex_layout.hpp"
#include "render/latex_table.hpp"
#include "render/missing_cells.hpp"
#include "render/paper/methods.hpp"
#include "render/paper/rows.hpp"
#include "render/paper/tables.hpp"
#include "render/text/session_change.hpp"

namespace ecocompute {
namespace {

/// What `compare` finds between two sessions of one plan, which the table calls `before` and
/// `after`.
std::string plan_change_note(const SessionChange& change, const std::string& before,
                             const std::string& after) {
  const char* prefix = before == "1" ? "session " : "";
  return fmt::format(
      "From {0}{1} to {0}{2}. {3} Sessions are not paired, so that comparison allows for a drift "
      "of {4:g}% in each.",
      prefix, before, after, change_headline(change), change.drift_percent);
}

/// A comment that tells the author which figures had no room in LaTeX, or nothing.
std::string left_out_comment(const PaperRows& rows, const Table& shown) {
  const std::vector<Table> whole = paper_tables(rows, Notation::markdown);
  std::vector<std::string> left_out;
  for (const TableColumn& column : whole.front().columns) {
    const auto is_shown = [&](std::string_view heading) {
      return std::ranges::count(shown.columns, heading, &TableColumn::heading) > 0;
    };
    if (is_shown(column.heading)) continue;
    const std::string_view figure = split_at_bracket(column.heading).figure;
    left_out.push_back(is_shown(figure) ? fmt::format("the intervals of {}", figure)
                                        : column.heading);
  }
  if (left_out.empty()) return "";
  return fmt::format(
      "% To fit the page, this table leaves out {}.\n% --format markdown has every column.\n",
      joined_with_and(left_out));
}

}  // namespace

std::string results_tables(const std::vector<page::SavedSession>& sessions,
                           const std::vector<MissingCell>& missing, Notation notation) {
  std::vector<NamedSession> named;
  for (const auto& [folder, session] : sessions) named.push_back({&session, folder.filename()});
  const auto compared = page::find_plan_change(sessions);
  PaperRows rows = arrange_rows(named, compared.has_value());
  rows.missing_sessions = missing.size();
  std::vector<Table> tables = paper_tables(rows, notation);
  std::ranges::move(missing_cells_sentences(missing), std::back_inserter(tables.front().notes));
  if (compared) {
    tables.front().notes.push_back(
        plan_change_note(compared->change, rows.session_names.at(0), rows.session_names.at(1)));
  }
  std::string text = notation == Notation::latex ? left_out_comment(rows, tables.front()) : "";
  for (const Table& table : tables) {
    const char* label = &table == tables.data() ? "tab:results" : "tab:quality";
    text +=
        (notation == Notation::latex ? table_as_latex(table, label) : table_as_markdown(table)) +
        "\n";
  }
  return text + methods_paragraph(rows, notation);
}

}  // namespace ecocompute
