#include "render/text/session_summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <vector>

#include "advice/next_step.hpp"
#include "analysis/decision.hpp"
#include "analysis/quality.hpp"
#include "analysis/session_terms.hpp"
#include "base/text.hpp"
#include "catalog/server_api.hpp"
#include "render/answers_table.hpp"
#include "render/arms_table.hpp"
#include "render/numbers.hpp"
#include "render/quality_table.hpp"
#include "render/summary_table.hpp"
#include "render/text/session_verdict.hpp"

namespace ecocompute {
namespace {

std::string fixed_batch_text(const Plan& plan) {
  std::vector<int> prompts = plan.other_prompt_lengths();
  prompts.insert(prompts.begin(), plan.prompt_tokens);
  return fmt::format("{} tokens in and {} out, batch size {}", fmt::join(prompts, "/"),
                     fmt::join(plan.output_lengths(), "/"), plan.batch_size);
}

void add_session_heading(TerminalText& text, const Session& session, Wording wording) {
  const Plan& plan = session.plan;
  const bool metered = session.sensor.present();
  const std::string backend = session.stack ? session.stack->backend.value_or("") : "";
  const bool names_backend = !backend.empty() && (wording == Wording::full || !metered);
  text.paragraph(
      fmt::format("{}{} with {}{}", plan.model,
                  session.sensor.is_command() || !metered
                      ? ""
                      : " on " + metered_cards_text(session.sensor),
                  replace_all(engine_names(session), kUnknownGateway.name, "your server"),
                  names_backend ? " (" + backend + ")" : ""),
      Tone::strong);
  const bool is_plain = wording == Wording::brief && !plan.under_load() && !session.prompts;
  text.paragraph((is_plain ? fixed_batch_text(plan) : workload_summary(session)) +
                 (!metered                      ? "; no energy sensor"
                  : session.sensor.is_command() ? "; power from --sensor-cmd"
                                                : ""));
  if (wording == Wording::brief) return;
  text.paragraph(
      fmt::format("{}The runs are in {} order, with seed {}.",
                  metered ? "Energy comes from " + energy_method(session.sensor) + ". " : "",
                  arm_order(plan), plan.seed));
}

/// What a reader must know before trusting the figures.
std::vector<std::string> session_footnotes(const Session& session, Wording wording) {
  const Plan& plan = session.plan;
  std::vector<std::string> notes;
  if (wording == Wording::brief) {
    if (plan.host_watts && session.sensor.present()) {
      notes.push_back(fmt::format("Power and energy include {:g} W for the rest of the machine.",
                                  *plan.host_watts));
    }
    // With one arm to compare, its own sentence says this.
    if (plan.arms.size() > 2 || decide(session, session.results.back()).quality_fault)
      std::ranges::move(understated_loss_notes(session), std::back_inserter(notes));
    if (const auto note = partly_graded_note(session)) notes.push_back(*note);
  }
  if (session.synthetic())
    notes.emplace_back("The weights are synthetic: random, in a real model's shape.");
  std::ranges::move(explain_missing_quality(session), std::back_inserter(notes));
  if (!plan.lengths.empty()) {
    notes.emplace_back(
        "Each figure is the cost of one more output token, from the slope over the lengths. This "
        "is not an MLPerf result.");
  }
  if (const auto failed = std::ranges::count(session.runs, false, &Run::ok); failed > 0)
    notes.push_back(fmt::format("{} of {} runs failed.", failed, session.runs.size()));
  return notes;
}

std::vector<Tone> result_tones(const Session& session) {
  std::vector<Tone> tones;
  for (const Measurement& result : session.results) {
    const bool has_fault =
        result.is_withheld() || result.is_saturated() || result.serving->meets_limits == false ||
        (differs_only_in_precision(result) && decide(session, result).quality_fault);
    const bool is_pick = !session.best.empty() && session.best.front() == result.arm;
    tones.push_back(is_pick ? Tone::good : has_fault ? Tone::caution : Tone::plain);
  }
  return tones;
}

void add_session_tables(TerminalText& text, const Session& session, Wording wording) {
  const std::vector<Table> tables = wording == Wording::brief
                                        ? std::vector{summary_table(session)}
                                        : arms_tables(session, Medium::terminal);
  const std::vector<Tone> tones = result_tones(session);
  for (Table table : tables) {
    const std::vector<std::string> notes = std::move(table.notes);
    table.notes.clear();
    text.blank_line();
    text.table(table, table.rows.size() == tones.size() ? tones : std::vector<Tone>());
    text.paragraph(fmt::to_string(fmt::join(notes, " ")), Tone::faint);
  }
  text.paragraph(fmt::to_string(fmt::join(session_footnotes(session, wording), " ")));
}

void add_load_findings(TerminalText& text, const Session& session, Wording wording) {
  const std::size_t arms = session.plan.arms.size();
  for (std::size_t arm = arms > 1 ? 1 : 0; arm < arms; ++arm)
    text.paragraph(load_sentence(session, arm) + load_caveats(session, arm, wording));
}

void add_batch_findings(TerminalText& text, const Session& session, Wording wording) {
  std::vector<const Measurement*> arms;
  for (const Measurement& result : session.results) {
    if (!session.is_baseline(result)) arms.push_back(&result);
  }
  std::ranges::stable_partition(arms, [&](const Measurement* result) {
    return std::ranges::count(session.best, result->arm) > 0;
  });
  for (const Measurement* result : arms)
    text.paragraph(verdict_sentence(session, *result, wording));
}

std::string published_example_sentence(const Session& session) {
  const Measurement& row =
      published_example(session.plan.arms.back().precision, session.params_b());
  return fmt::format(
      "Published by others, not measured here: on an {}, {} changed the energy of {} by {} with "
      "{} at batch {} (n = {}; {}, doi:{}).",
      row.conditions.gpu_model, row.conditions.precision, row.conditions.model,
      format_percent(row.comparison.delta_percent, Rounding::estimate), row.conditions.engine,
      row.conditions.batch_size, row.n, row.source.credit, row.source.doi);
}

}  // namespace

TerminalText session_summary(const Session& session, Wording wording, const Terminal& terminal) {
  TerminalText text(terminal);
  add_session_heading(text, session, wording);
  add_session_tables(text, session, wording);
  text.blank_line();
  const SessionVerdict verdict = session_verdict(session);
  text.paragraph(verdict.headline, verdict.tone);
  (session.plan.under_load() ? add_load_findings : add_batch_findings)(text, session, wording);
  text.blank_line();
  if (wording == Wording::full && !session.sensor.present() && !session.plan.under_load() &&
      session.plan.arms.size() > 1)
    text.paragraph(published_example_sentence(session));
  text.blank_line();
  return text;
}

}  // namespace ecocompute
