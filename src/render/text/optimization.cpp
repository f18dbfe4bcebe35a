#include "render/text/optimization.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "advice/question_command.hpp"
#include "base/text.hpp"
#include "render/numbers.hpp"
#include "render/text/advice_phrases.hpp"
#include "render/text/advice_sources.hpp"
#include "render/text/answer_parts.hpp"
#include "render/text/formats_table.hpp"
#include "render/text/trade_off.hpp"
#include "render/text/wall_energy.hpp"

namespace ecocompute {
namespace {

/// "Least energy, with at most 50 ms a token; prompt 32 tokens, output 256 tokens".
std::string search_goal_phrase(const Search& search) {
  constexpr std::array goals{"Least energy", "Least latency", "Most throughput", "Least VRAM"};
  const Limits& limits = search.limits;
  std::vector<std::string> bounds;
  if (limits.max_latency_ms)
    bounds.push_back(fmt::format("at most {:g} ms a token", *limits.max_latency_ms));
  if (limits.min_throughput)
    bounds.push_back(fmt::format("at least {:g} tokens/s", *limits.min_throughput));
  if (limits.max_vram_gb) bounds.push_back(fmt::format("at most {:g} GB", *limits.max_vram_gb));
  const Question& question = search.question;
  return fmt::format("{}{}; {}", goals.at(static_cast<std::size_t>(search.objective)),
                     bounds.empty() ? "" : " with " + joined_with_and(bounds),
                     question.rate ? workload_phrase(question, 0) : lengths_phrase(question, 0));
}

std::string candidate_remark(const Candidate& candidate, bool is_best, bool is_within_limits) {
  if (is_within_limits && is_best) return kPickMark;
  if (!candidate.runs) return "does not fit";
  if (!is_within_limits) return "ruled out";
  return candidate.energy_basis == Basis::measured ? "measured" : "";
}

TableRow candidate_cells(const Candidate& candidate) {
  const auto if_runs = [&](const std::string& cell) { return candidate.runs ? cell : ""; };
  const auto change = candidate.wall ? candidate.wall->delta_percent : candidate.delta_percent;
  return {candidate.precision,
          std::to_string(candidate.batch_size),
          std::to_string(candidate.context),
          fmt::format("{:.1f} GB", candidate.vram_gb),
          if_runs(format_figure(candidate.latency_ms) + " ms"),
          if_runs(format_figure(candidate.tokens_per_s) + " tok/s"),
          if_runs(format_figure(candidate.deciding_joules()) + " J"),
          if_runs(candidate.decision && candidate.baseline_runs
                      ? format_percent(change, Rounding::estimate)
                      : "")};
}

ScreenTable candidates_table(const Optimization& optimization, Detail detail) {
  const Question& question = optimization.search.question;
  ScreenTable table{table_columns(
      {"format"},
      {"batch", "context", "VRAM needed", "time a token", "total speed",
       energy_scope_phrase(question) + " a token", "energy vs " + question.baseline.name},
      {""})};
  table.spare_columns = {7};
  if (optimization.search.contexts.size() < 2) table.spare_columns = {2, 7};
  for (std::size_t at = 0; at < optimization.candidates.size(); ++at) {
    const Candidate& candidate = optimization.candidates[at];
    const bool is_within_limits = at < optimization.feasible_count;
    const auto is_it = [&](const Candidate& other) {
      return candidate_name(other) == candidate_name(candidate);
    };
    ScreenRow row{.priority = at == 0 ? Priority::always : Priority::verbose,
                  .tone = at == 0 && is_within_limits ? Tone::good : Tone::plain};
    if (std::ranges::any_of(optimization.alternatives, is_it))
      row.priority = at == 1 ? Priority::first_rows : Priority::medium;
    if (row.priority != Priority::verbose || detail == Detail::verbose) {
      row.cells = candidate_cells(candidate);
      row.cells.push_back(candidate_remark(candidate, at == 0, is_within_limits));
    }
    table.rows.push_back(std::move(row));
  }
  table.name_hidden_rows = [&optimization](const std::vector<std::size_t>& /*hidden*/) {
    return fmt::format("{} of {} configurations meet the limits, and --verbose shows them all.",
                       optimization.feasible_count, optimization.candidates.size());
  };
  return table;
}

/// The table has the first candidate's figures, but not its quality.
std::string search_verdict(const Optimization& optimization) {
  const Candidate& best = optimization.candidates.front();
  std::string name = optimization.search.contexts.empty()
                         ? fmt::format("{} at batch {}", best.precision, best.batch_size)
                         : candidate_name(best);
  const std::string quality = best.contender.is_baseline ? "" : quality_phrase(best.contender);
  if (optimization.feasible_count > 0 && !quality.empty()) name += ", which " + quality;
  return optimization_verdict(optimization, name);
}

std::string candidate_certainty(const Candidate& best) {
  if (!best.runs) return "";
  const auto& change = best.wall ? best.wall->confidence_interval : best.confidence_interval;
  return certainty_sentence(
      best.energy_basis == Basis::measured ? "Its energy was measured, and its speed is predicted"
                                           : "This is predicted",
      best.baseline_runs ? change : std::nullopt,
      deciding_joules_range(best.joules_interval, best.joules_per_token, best.wall));
}

void add_step_after_search(Screen& screen, const Optimization& optimization) {
  Question question = optimization.search.question;
  if (!optimization.fleet_hint.empty()) return add_fleet_step(screen, question);
  if (optimization.feasible_count == 0) {
    question.engine = {};
    return screen.next_step("To see what runs here without your limits", ranking_command(question));
  }
  const Candidate& best = optimization.candidates.front();
  question.precision = best.precision;
  question.batch_size = best.asked_batch;
  if (!optimization.search.contexts.empty()) question.context_length = best.context;
  add_measuring_step(screen, measure_step(question), "To measure it on your card");
}

}  // namespace

std::string optimization_text(const Optimization& optimization, const Terminal& terminal,
                              Detail detail) {
  const Question& question = optimization.search.question;
  const Candidate& best = optimization.candidates.front();
  Screen screen(terminal, detail);
  add_title(screen, question, question.engine, search_goal_phrase(optimization.search));
  screen.table(candidates_table(optimization, detail));
  add_other_engines(screen, question);
  screen.blank_line();
  screen.paragraph(search_verdict(optimization), Priority::always,
                   optimization.feasible_count > 0 ? Tone::good : Tone::bad);
  screen.blank_line();
  screen.paragraph(candidate_certainty(best));
  if (best.runs) {
    screen.paragraph(host_power_sentence(question), Priority::high);
    screen.paragraph(
        joined_sentences({break_even_sentence(best.break_even_host_watts, best.delta_percent)}),
        Priority::high);
  }
  if (best.fits == true)
    screen.paragraph(capacity_sentence(question, best.vram_gb), Priority::high);
  add_notes(screen, optimization.notes);
  add_credit(screen);
  screen.blank_line();
  add_step_after_search(screen, optimization);
  return screen.text();
}

}  // namespace ecocompute
