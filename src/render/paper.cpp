#include "render/paper.hpp"

#include <fmt/format.h>

#include "render/latex_table.hpp"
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

}  // namespace

std::string results_tables(const std::vector<page::SavedSession>& sessions, Notation notation) {
  std::vector<NamedSession> named;
  for (const auto& [folder, session] : sessions) named.push_back({&session, folder.filename()});
  const auto compared = page::find_plan_change(sessions);
  const PaperRows rows = arrange_rows(named, compared.has_value());
  std::vector<Table> tables = paper_tables(rows);
  if (compared) {
    tables.front().notes.push_back(
        plan_change_note(compared->change, rows.session_names.at(0), rows.session_names.at(1)));
  }
  const auto write = notation == Notation::latex ? table_as_latex : table_as_markdown;
  std::string text;
  for (const Table& table : tables) text += write(table) + "\n";
  return text + methods_paragraph(rows, notation);
}

}  // namespace ecocompute
