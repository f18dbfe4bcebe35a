#include "render/session_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/text.hpp"
#include "render/load_text.hpp"
#include "render/table.hpp"
#include "render/verdict_text.hpp"
#include "render/wall_text.hpp"
#include "report/session_terms.hpp"

namespace ecocompute {
namespace {

std::string session_heading(const Session& session) {
  const Plan& plan = session.plan;
  std::string engine = engine_names(session);
  if (session.stack && session.stack->backend) engine += " (" + *session.stack->backend + ")";
  const std::string meter = session.sensor.present()
                                ? cards_of(session.sensor) + ", " + energy_method(session.sensor)
                                : "no energy sensor";
  return fmt::format("{} on {}; {}\n{}\n", one_line(plan.model), one_line(engine), one_line(meter),
                     one_line(workload_summary(session)));
}

std::string size_cell(const Session& session, const ArmFacts& facts) {
  const auto bytes = facts.file_bytes ? facts.file_bytes : facts.weight_bytes;
  if (!bytes) return "";
  std::string cell = format_bytes(static_cast<double>(*bytes));
  if (const auto params_b = session.params_b_of(facts.arm); params_b && facts.weight_bytes) {
    cell +=
        fmt::format(" ({:.1f} bits)", static_cast<double>(*facts.weight_bytes) * 8e-9 / *params_b);
  }
  return cell;
}

TableRow arm_row(const Session& session, const Measurement& result) {
  std::string energy;
  if (result.comparison.delta_percent)
    energy = fmt::format("{:+.1f}%", *result.comparison.delta_percent);
  if (session.is_baseline(result) && result.joules_per_token) energy = "baseline";
  if (const auto& interval = result.comparison.confidence_interval) {
    energy += fmt::format(" ({:+.1f} to {:+.1f})", interval->low, interval->high);
  }
  std::string perplexity = figure_or_blank(result.perplexity, 4);
  if (result.comparison.perplexity_delta_percent) {
    perplexity += fmt::format(" ({:+.1f}%)", *result.comparison.perplexity_delta_percent);
  }
  return {result.arm,
          result.n == 1 ? "1*" : std::to_string(result.n),
          result.joules_per_token ? format_figure(result.joules_per_token->value()) : "",
          figure_or_blank(result.watts),
          figure_or_blank(result.tokens_per_s),
          energy,
          wall_cell(result.wall),
          result.prompt->joules_per_token ? format_figure(result.prompt->joules_per_token->value())
                                          : "",
          figure_or_blank(result.prompt->tokens_per_s),
          size_cell(session, session.facts_of(result.arm)),
          perplexity};
}

std::string session_footnotes(const Session& session, const std::vector<TableRow>& rows) {
  std::string notes;
  if (std::ranges::any_of(rows,
                          [](const TableRow& row) { return std::ranges::count(row, "1*") > 0; })) {
    notes += "* n = 1: a single measurement, with no interval.\n";
  }
  if (session.synthetic()) notes += "The weights are synthetic: random, in a real model's shape.\n";
  std::map<std::string, std::vector<std::string>> unscored;
  for (const ArmFacts& facts : session.arms) {
    if (!facts.quality)
      unscored[facts.quality_missing.value_or("no run succeeded")].push_back(facts.arm);
  }
  for (const auto& [reason, arms] : unscored) {
    notes += fmt::format("Quality was not measured for {}: {}.\n", fmt::join(arms, ", "), reason);
  }
  if (!session.plan.lengths.empty()) {
    notes += "Figures are slopes over the output lengths. This is not an MLPerf result.\n";
  }
  const auto failed = std::ranges::count(session.runs, false, &Run::ok);
  if (failed > 0) {
    notes += fmt::format("{} of {} runs failed; --resume redoes their repeats.\n", failed,
                         session.runs.size());
  }
  return notes;
}

}  // namespace

std::string session_text(const Session& session) {
  std::vector<TableRow> rows{{"arm", "n", "J/token", "watts", "tokens/s", "energy (95% interval)",
                              "at the wall", "J/prompt token", "prompt tokens/s", "size",
                              "perplexity"}};
  for (const Measurement& result : session.results) rows.push_back(arm_row(session, result));
  const bool under_load = session.plan.under_load();
  if (under_load) rows = load_table(session);
  std::string text =
      fmt::format("{}\n{}{}\n", session_heading(session), format_table(rows, under_load ? 2 : 1),
                  session_footnotes(session, rows));
  for (const std::string& sentence : verdict_sentences(session)) text += sentence + "\n";
  return printable(text);
}

}  // namespace ecocompute
