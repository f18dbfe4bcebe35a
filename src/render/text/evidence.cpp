#include "render/text/evidence.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "advice/next_step.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "catalog/precision.hpp"
#include "render/numbers.hpp"
#include "render/quality_table.hpp"
#include "render/table.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kRowsInATable = 1000;

std::string model_size_text(const Measurement& row) {
  return row.conditions.params_b ? fmt::format("{:.3g}B", *row.conditions.params_b) : "";
}

/// "71.5% (-6.0 points)"
std::string accuracy_cell(const Answers& answers) {
  if (!answers.correct_percent) return "";
  const auto& change = answers.accuracy_change;
  return format_points(*answers.correct_percent) + "%" +
         (change ? fmt::format(" ({:+.1f} points)", *change) : "");
}

std::string crossover_cell(const Crossover& crossover) {
  if (crossover.threshold_b && crossover.interval) {
    return fmt::format("{:.1f}B ({:.1f} to {:.1f}){}", *crossover.threshold_b,
                       crossover.interval->low, crossover.interval->high,
                       crossover.sign_changes > 1
                           ? fmt::format(", the last of {} flips", crossover.sign_changes)
                           : "");
  }
  if (crossover.shape == CurveShape::always_costs) return "none: it costs at every size";
  if (crossover.shape == CurveShape::always_saves) return "none: it saves at every size";
  return crossover.shape == CurveShape::one_size ? "unknown: one size"
                                                 : "none: the largest size costs";
}

std::string sizes_cell(const std::vector<CurvePoint>& points) {
  int n = 0;
  for (const CurvePoint& point : points) n += point.n;
  if (points.size() == 1) return fmt::format("{:.3g}B, n = {}", points[0].params_b, n);
  return fmt::format("{} from {:.3g}B to {:.3g}B, n = {}", points.size(), points.front().params_b,
                     points.back().params_b, n);
}

}  // namespace

std::string source_label(const Measurement& row) {
  if (row.own())
    return row.source.origin == Origin::measured ? "your own measurement" : "imported by you";
  if (!row.source.doi.empty()) return "doi:" + row.source.doi;
  return row.source.credit.empty() ? "no DOI" : row.source.credit + ", no DOI";
}

std::string evidence_by_stack(const std::vector<Measurement>& rows) {
  Table table{table_columns(std::vector<std::string>(8))};
  for (const Measurement& row : rows) {
    table.rows.push_back(
        {row.conditions.model.empty() ? model_size_text(row) : row.conditions.model,
         fmt::format("{} batch {}", row.conditions.precision, row.conditions.batch_size),
         conditions_text(row.conditions), format_percent(row.comparison.delta_percent),
         fmt::format("n = {}", row.n), row.session_id, source_label(row), remarks_on(row)});
    for (std::string& cell : table.rows.back()) cell = excerpt(cell, 120);
  }
  const std::vector<std::string> lines = split(table_as_text(table), '\n');
  std::string text;
  std::string last_heading;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string heading =
        fmt::format("  {}, stack {}\n", one_line(rows[i].conditions.gpu_model),
                    one_line(rows[i].conditions.stack_id));
    if (heading != last_heading) text += last_heading = heading;
    text += "    " + lines.at(i) + "\n";
  }
  return text;
}

std::string crossovers_text(const std::vector<Crossover>& crossovers) {
  if (crossovers.empty())
    return "Nothing like that was measured, so there is no crossover. `ecocompute advise` can "
           "predict.\n";
  Table table{table_columns({"card", "precision", "engine", "stack", "conditions",
                             "crossover (95% interval)", "sizes measured"})};
  for (const Crossover& each : crossovers) {
    table.rows.push_back({each.gpu_model, each.precision, each.engine, each.stack_id,
                          each.conditions, crossover_cell(each), sizes_cell(each.points)});
  }
  return fmt::format(
      "{}\nAt batch {}. Above its crossover, quantizing saved energy. It is taken {}.\n",
      table_as_text(table), crossovers[0].batch_size, kCrossoverMethod);
}

std::string remarks_on(const Measurement& row) {
  const Comparison& comparison = row.comparison;
  std::vector<std::string> remarks;
  if (const auto doubts = doubts_among(row.flags); !doubts.empty())
    remarks.push_back(fmt::format("doubtful: {}", fmt::join(doubts, ", ")));
  if (why_impossible(row)) remarks.emplace_back("impossible, so unused");
  if (row.has_flag(kSaturatedFlag)) remarks.emplace_back("saturated");
  if (row.has_flag(kSyntheticFlag)) remarks.emplace_back("synthetic weights");
  if (!comparison.baseline.empty() && !Precision(comparison.baseline).is_16_bit())
    remarks.push_back("against " + comparison.baseline);
  if (!in_precision_alone(comparison.differs_in))
    remarks.push_back(fmt::format("differs in {}", fmt::join(comparison.differs_in, ", ")));
  return fmt::to_string(fmt::join(remarks, "; "));
}

std::string ListingText::add(const Measurement& row) {
  const Conditions& of = row.conditions;

  ++(row.own() ? own_ : published_);
  TableRow& cells = cells_.emplace_back(TableRow{
      of.gpu_model, of.stack_id, of.model, of.precision, conditions_text(of), row.session_id,
      name_of(row.source.origin), model_size_text(row), std::to_string(of.batch_size),
      std::to_string(row.n), format_figure(row.tokens_per_s), format_figure(row.joules_per_token),
      format_percent(row.comparison.delta_percent), format_percent(row.answers->delta_percent),
      format_percent(row.answers->tokens_delta_percent), accuracy_cell(*row.answers),
      format_percent(row.has_flag(kSuspectPerplexity) ? std::nullopt
                                                      : row.comparison.perplexity_delta_percent),
      divergence_cell(*row.comparison.divergence), remarks_on(row)});
  // One long name would widen every line.
  for (std::string& cell : cells) cell = excerpt(cell, 120);
  return cells_.size() == kRowsInATable ? take_table() : "";
}

std::string ListingText::finish() {
  if (own_ + published_ == 0) return "No observations.\n";
  return take_table() + fmt::format("{} published, {} yours.\n", published_, own_);
}

std::string ListingText::take_table() {
  if (cells_.empty()) return "";
  return table_as_text(
             {table_columns(
                  {"card", "stack", "model", "precision", "conditions", "session", "origin"},
                  {"size", "batch", "n", "tokens/s", "J/token", "energy", "per answer",
                   "answer length", "correct", "perplexity", "KL divergence"},
                  {"remarks"}),
              std::exchange(cells_, {})}) +
         "\n";
}

}  // namespace ecocompute
