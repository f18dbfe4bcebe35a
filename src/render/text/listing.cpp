#include "render/text/listing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "render/numbers.hpp"
#include "render/quality_table.hpp"
#include "render/text/evidence.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kMostRowsHeld = 1000;
/// A longer name would widen every row, so it goes below the table.
constexpr std::size_t kLongestNameInCell = 48;

/// The positions of the columns that may move out of a table.
enum ListedColumn : std::size_t { model_at, format_at, conditions_at, size_at, batch_at, n_at };

std::vector<TableColumn> listed_columns() {
  return table_columns({"model", "format", "conditions"},
                       {"size", "batch", "n", "tokens/s", "J/token", "energy", "per answer",
                        "answer length", "correct", "perplexity", "KL"},
                       {""});
}

/// "71.5% (-6.0 points)"
std::string accuracy_cell(const Answers& answers) {
  if (!answers.correct_percent) return "";
  const auto& change = answers.accuracy_change;
  return format_points(*answers.correct_percent) + "%" +
         (change ? fmt::format(" ({:+.1f} points)", *change) : "");
}

TableRow listed_cells(const Measurement& row) {
  const Conditions& of = row.conditions;
  const bool believable = !row.has_flag(kSuspectPerplexity);
  return {of.model,
          of.precision,
          conditions_text(of),
          of.params_b ? fmt::format("{:.3g}B", *of.params_b) : "",
          std::to_string(of.batch_size),
          std::to_string(row.n),
          format_figure(row.tokens_per_s),
          format_figure(row.joules_per_token),
          format_percent(row.comparison.delta_percent),
          format_percent(row.answers->delta_percent),
          format_percent(row.answers->tokens_delta_percent),
          accuracy_cell(*row.answers),
          format_percent(believable ? row.comparison.perplexity_delta_percent : std::nullopt),
          divergence_cell(*row.comparison.divergence),
          remarks_on(row)};
}

/// "Qwen2-7B, 7.6B, 4 cards, batch 1, n = 3". It takes those cells out of the rows.
std::string take_shared_facts(std::vector<TableRow>& rows) {
  std::vector<std::string> facts;
  const auto take = [&](std::size_t column, const char* before) {
    if (const std::string cell = take_shared_cell(rows, column); !cell.empty())
      facts.push_back(before + cell);
  };
  take(model_at, "");
  take(size_at, "");
  take(conditions_at, "");
  take(batch_at, "batch ");
  take(n_at, "n = ");
  return fmt::to_string(fmt::join(facts, ", "));
}

/// Replaces the remarks, and names that are too long, with marks for the notes that it returns.
TerminalText::LabelledLines take_footnotes(std::vector<TableRow>& rows) {
  TerminalText::LabelledLines notes;
  std::map<std::string, std::string> marks;
  const auto move_to_note = [&](std::string& cell) {
    const auto [found, is_new] = marks.try_emplace(cell, fmt::format("[{}]", marks.size() + 1));
    if (is_new) notes.emplace_back(found->second, cell);
    cell = found->second;
  };
  for (TableRow& row : rows) {
    for (const std::size_t column : {model_at, format_at, conditions_at}) {
      if (row[column].size() > kLongestNameInCell) move_to_note(row[column]);
    }
    if (!row.back().empty()) move_to_note(row.back());
  }
  return notes;
}

}  // namespace

std::string ListingText::add(const Measurement& row) {
  const Conditions& of = row.conditions;
  ++(row.own() ? own_ : published_);
  for (std::string& doubt : doubts_among(row.flags)) {
    if (find_flag(doubt) != nullptr) doubts_.insert(std::move(doubt));
  }
  Group group{.heading = of.gpu_model + (of.stack_id.empty() ? "" : ", ") + of.stack_id,
              .source = name_of(row.source.origin)};
  if (!row.session_id.empty()) group.source += ", session " + row.session_id;
  const auto [found, is_new] =
      positions_.try_emplace(group.heading + '\n' + group.source, groups_.size());
  if (is_new) groups_.push_back(std::move(group));
  groups_[found->second].rows.push_back(listed_cells(row));
  return (own_ + published_) % kMostRowsHeld == 0 ? take_tables() : "";
}

std::string ListingText::finish() {
  TerminalText text(terminal_);
  if (own_ + published_ == 0) {
    text.paragraph("No result matches.");
    return text.text();
  }
  text.paragraph(
      "Energy and perplexity are changes against the baseline, and n counts the repeats.",
      Tone::faint);
  TerminalText::LabelledLines meanings;
  for (const std::string& doubt : doubts_) meanings.emplace_back(doubt, find_flag(doubt)->sentence);
  if (!meanings.empty()) text.paragraph("A doubtful result counts for less in advice:");
  text.labelled(meanings);
  text.paragraph(fmt::format("{} published, {} yours.", published_, own_), Tone::strong);
  return take_tables() + text.text();
}

std::string ListingText::take_tables() {
  if (groups_.empty()) return "";
  TerminalText text(terminal_);
  Table table{listed_columns()};
  for (Group& group : groups_) {
    table.rows = std::move(group.rows);
    const std::string facts = take_shared_facts(table.rows);
    const std::string remarks = take_shared_cell(table.rows, table.columns.size() - 1);
    const auto notes = take_footnotes(table.rows);
    text.blank_line();
    text.paragraph(group.heading, Tone::strong);
    text.paragraph(fmt::format("{}{}{}", facts, facts.empty() ? "" : "; ", group.source));
    text.table(table, {}, 2);
    text.labelled(notes);
    text.paragraph(remarks, Tone::caution, 2);
  }
  groups_.clear();
  positions_.clear();
  return text.text() + "\n";
}

}  // namespace ecocompute
