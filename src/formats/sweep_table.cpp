#include "formats/sweep_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/csv/csv_table.hpp"
#include "base/error.hpp"
#include "base/excerpt.hpp"
#include "base/file/text_file.hpp"
#include "base/privacy/sharing.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLargestSweepTable = std::size_t{1} << 30;
constexpr std::size_t kLongestCellTitle = 160;
constexpr std::size_t kLongestCellCause = 240;

std::vector<CsvColumn> cell_state_columns() {
  return {{.name = "cell", .required = true},
          {.name = "status", .required = true},
          {.name = "reason", .kind = CsvColumn::Kind::prose},
          {.name = "model"}};
}

/// The settings stand before the column `arm`, among a few columns that only a session fills.
std::vector<std::string> setting_headings(const std::string& text, const std::string& origin) {
  const CsvTable table(text, origin, cell_state_columns());
  const std::vector<std::string>& others = table.ignored_headings();
  const auto end = std::ranges::find(others, "arm");
  if (end == others.end()) return {};
  std::vector<std::string> headings(others.begin(), end);
  std::erase_if(headings, [](const std::string& heading) {
    return is_one_of(heading, {"gpu", "stack_id", "params_b"});
  });
  return headings;
}

std::string missing_cell_cause(const CsvTable::Row& row) {
  const std::string status = row.text("status").value_or("");
  if (status == "complete") return "the folder with the results is missing";
  // What follows the first sentence is a remedy, or the engine's log.
  std::string reason = shareable_text(row.text("reason").value_or(""));
  reason.resize(std::min({reason.size(), reason.find('\n'), reason.find(". ")}));
  if (reason.ends_with('.')) reason.pop_back();
  if (!reason.empty()) return excerpt(reason, kLongestCellCause);
  return status == "failed" ? "the measurement failed" : "the measurement has not been run";
}

std::string listed_cell_title(const CsvTable::Row& row, const std::vector<std::string>& headings) {
  std::vector<std::string> settings;
  for (const std::string& heading : headings) {
    if (const auto value = row.text(heading))
      settings.push_back(fmt::format("{} {}", replace_all(heading, "_", " "), *value));
  }
  const std::string model = row.text("model").value_or("the engine's own model");
  return settings.empty() ? model : fmt::format("{} ({})", model, fmt::join(settings, ", "));
}

void add_sweep_coverage(const fs::path& file, std::set<std::string> shown,
                        SweepCoverage& coverage) {
  const std::string text = read_text(file, kLargestSweepTable);
  std::vector<CsvColumn> columns = cell_state_columns();
  if (!CsvTable::has_header(text, columns)) return;
  std::vector<std::string> headings = setting_headings(text, file.string());
  for (const std::string& heading : headings) columns.push_back({.name = heading});
  const CsvTable table(text, file.string(), columns);

  std::vector<const CsvTable::Row*> cells;
  std::set<std::string> listed;
  for (const CsvTable::Row& row : table.rows()) {
    if (listed.emplace(row.typed("cell")).second) cells.push_back(&row);
  }
  std::erase_if(headings, [&](const std::string& heading) {
    return std::ranges::all_of(
        cells, [&](const auto* row) { return row->typed(heading) == cells[0]->typed(heading); });
  });
  std::map<std::string, int> uses;
  for (const CsvTable::Row* row : cells) ++uses[listed_cell_title(*row, headings)];
  for (const CsvTable::Row* row : cells) {
    const std::string name(row->typed("cell"));
    if (shown.erase(name) > 0) continue;
    // Only its name tells a cell from one that differs in its formats alone.
    std::string title = listed_cell_title(*row, headings);
    if (uses.at(title) > 1) title = name;
    coverage.missing.push_back(
        {excerpt(shareable_text(title), kLongestCellTitle), missing_cell_cause(*row)});
  }
  coverage.unlisted += shown.size();
}

}  // namespace

SweepCoverage sweep_coverage(const std::vector<fs::path>& sessions, const Env& env) {
  std::map<fs::path, std::set<std::string>> by_parent;
  for (const fs::path& session : sessions)
    by_parent[fs::weakly_canonical(session.parent_path())].insert(session.filename().string());
  SweepCoverage coverage;
  for (auto& [folder, names] : by_parent) {
    const fs::path file = folder / kResultsFileName;
    try {
      if (fs::is_regular_file(file)) add_sweep_coverage(file, std::move(names), coverage);
    } catch (const Error& error) {
      env.warn(fmt::format(
          "The cells of the sweep that have no session cannot be named: {}. `ecocompute sweep "
          "--merge` writes its table again.",
          error.what()));
    }
  }
  return coverage;
}

}  // namespace ecocompute
