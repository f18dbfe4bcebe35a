#include "render/text/advice_sources.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "render/line_breaks.hpp"
#include "render/numbers.hpp"
#include "render/text/evidence.hpp"

namespace ecocompute {
namespace {

constexpr const char* kEcoComputeCredit = "Hongping Zhang's EcoCompute";

/// A credit is "AUTHOR, PROJECT" or "github.com/AUTHOR/REPOSITORY (LICENCE)".
std::string author_name(const Measurement& row) {
  if (row.own()) return "you";
  std::string_view credit = row.source.credit;
  if (credit.ends_with("EcoCompute")) return kEcoComputeCredit;
  if (!credit.starts_with("github.com/")) return one_line(take_until(credit, ','));
  take_until(credit, '/');
  return one_line(take_until(credit, '/'));
}

bool is_not_measured(const Advice* advice) { return advice->basis != Basis::measured; }

std::vector<std::string> nearest_authors(const std::vector<const Advice*>& answers) {
  std::vector<std::string> authors;
  // Every prediction is fitted to its measurements, whichever rows are the nearest.
  if (std::ranges::any_of(answers, is_not_measured)) authors.emplace_back(kEcoComputeCredit);
  for (const Advice* advice : answers) {
    for (const auto* rows : {&advice->evidence, &advice->measurements}) {
      for (const Measurement& row : *rows) {
        std::string author = author_name(row);
        if (!author.empty() && std::ranges::count(authors, author) == 0)
          authors.push_back(std::move(author));
      }
    }
  }
  std::ranges::stable_partition(authors, [](const std::string& author) { return author == "you"; });
  return authors;
}

std::string source_row_text(const Measurement& row) {
  const Conditions& of = row.conditions;
  std::vector<std::string> setup{
      of.model.empty() ? format_parameters(of.params_b.value_or(0)) : of.model, of.precision,
      of.rate ? "" : fmt::format("batch {}", of.batch_size), conditions_text(of)};
  std::vector<std::string> figures;
  if (row.compares_energy()) {
    figures = {format_percent(row.comparison.delta_percent) + " energy",
               fmt::format("n = {}", row.n), row.session_id, remarks_on(row)};
  } else {
    figures = {row.tokens_per_s ? format_figure(row.tokens_per_s) + " tokens/s" : "",
               row.joules_per_token ? format_figure(row.joules_per_token) + " J a token" : ""};
  }
  for (std::vector<std::string>* parts : {&setup, &figures}) {
    std::erase(*parts, "");
    for (std::string& part : *parts) part = excerpt(part, 120);
  }
  return fmt::format("{}: {}", fmt::join(setup, ", "), fmt::join(figures, ", "));
}

/// Rows that follow each other share a heading with their card, their stack and their source.
void add_source_rows(Screen& screen, const char* title, const std::vector<Measurement>& rows) {
  if (rows.empty()) return;
  screen.blank_line();
  screen.paragraph(title, Priority::verbose, Tone::strong);
  std::string last_heading;
  for (const Measurement& row : rows) {
    const Conditions& of = row.conditions;
    const std::string heading =
        fmt::format("{}{} ({})", excerpt(of.gpu_model, 120),
                    row.compares_energy() ? ", stack " + excerpt(of.stack_id, 120) : "",
                    excerpt(source_label(row), 120));
    if (std::exchange(last_heading, heading) != heading)
      screen.paragraph(heading, Priority::verbose, Tone::plain, 2);
    screen.paragraph(source_row_text(row), Priority::verbose, Tone::plain, 4);
  }
}

}  // namespace

void add_credit(Screen& screen, const std::vector<const Advice*>& answers) {
  if (screen.is_verbose()) screen.blank_line();
  std::vector<std::string> authors = nearest_authors(answers);
  // A prediction is fitted to the measurements of many more authors than the nearest.
  bool has_others = std::ranges::any_of(answers, is_not_measured);
  for (; !authors.empty() && !screen.is_verbose(); authors.pop_back()) {
    std::vector<std::string> names = authors;
    if (std::exchange(has_others, true)) names.emplace_back("others");
    const std::string line =
        fmt::format("Data from {} (--verbose has sources).", joined_with_and(names));
    if (text_width(line) <= kScreenColumns)
      return screen.paragraph(line, Priority::always, Tone::faint);
  }
  screen.paragraph(
      fmt::format("Data from {} and others (see `ecocompute cite`).", kEcoComputeCredit),
      Priority::always, Tone::faint);
}

void add_sources(Screen& screen, const Advice& advice) {
  if (!advice.runs()) return;
  add_source_rows(screen, "The nearest measured comparisons:", advice.evidence);
  if (advice.evidence_left_out > 0) {
    screen.paragraph(fmt::format("`ecocompute list` shows {} more.", advice.evidence_left_out),
                     Priority::verbose, Tone::plain, 2);
  }
  add_source_rows(screen,
                  "The nearest measurements that predictions are fitted to:", advice.measurements);
}

}  // namespace ecocompute
