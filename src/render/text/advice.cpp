#include "render/text/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "advice/fleet_hint.hpp"
#include "advice/gate.hpp"
#include "advice/likeliest_engine.hpp"
#include "advice/question_command.hpp"
#include "advice/ranking.hpp"
#include "base/text.hpp"
#include "evidence/quality_loss.hpp"
#include "render/numbers.hpp"
#include "render/text/advice_phrases.hpp"
#include "render/text/advice_sources.hpp"
#include "render/text/answer_parts.hpp"
#include "render/text/formats_table.hpp"
#include "render/text/trade_off.hpp"
#include "render/text/wall_energy.hpp"

namespace ecocompute {
namespace {

// The verdict.

/// Only what was measured is worth the room.
std::string measured_quality_sentence(const Advice& advice) {
  const Contender contender = as_contender(advice);
  const bool has_agreement = contender.divergence && contender.divergence->same_top_percent;
  return has_agreement ? "It " + quality_phrase(contender) + "." : "";
}

/// The figures of a format that has no baseline to be set against.
std::string finding_without_change(const Advice& advice) {
  const Question& question = advice.question;
  const std::string alone =
      advice.delta_percent ? fmt::format(", where {} does not fit", question.baseline) : "";
  if (const auto& joules = advice.quantized.joules_per_token) {
    return fmt::format("{} takes {} J a token{} with {}{}.", question.precision,
                       format_figure(joules, 2), advice.wall ? " on the GPU" : "",
                       proper_name(question.engine), alone);
  }
  if (const auto& speed = advice.quantized.tokens_per_s) {
    return fmt::format("{} should give {} tokens/s with {}{}. Its energy is unknown.",
                       question.precision, format_figure(speed, 2), proper_name(question.engine),
                       alone);
  }
  return fmt::format("There is no evidence for {} with {} here.", question.precision,
                     proper_name(question.engine));
}

std::string finding_with_change(const Advice& advice) {
  const Question& question = advice.question;
  const std::string size = format_points(std::abs(*advice.delta_percent), Rounding::estimate);
  const Recommendation recommendation = advice.decision.recommendation;
  const bool is_unproven = recommendation == Recommendation::uncertain &&
                           verdict_of(advice.confidence_interval) == EnergyVerdict::saves;
  std::string claim = is_unproven ? "may save energy against" : "may save or cost energy against";
  if (recommendation == Recommendation::quantize)
    claim = "saves " + size + "% energy per token against";
  if (recommendation == Recommendation::do_not_quantize)
    claim = "costs " + size + "% more energy per token than";
  return fmt::format("{} {} {} with {}.{}", question.precision, claim, question.baseline,
                     proper_name(question.engine),
                     wall_sentence(advice.wall, advice.decision.verdict, question.host_watts));
}

/// What the format does, without what follows from that.
std::string advice_finding(const Advice& advice) {
  const Question& question = advice.question;
  if (advice.cannot_run)
    return fmt::format("{} cannot run here: {}.", question.precision, *advice.cannot_run);
  if (!advice.runs()) {
    return fmt::format("{} does not fit with {}. It needs {}.", question.precision,
                       proper_name(question.engine), needs_phrase(advice.memory));
  }
  if (change_is_unknown(advice)) {
    return fmt::format("What {} does to energy with {} is unknown, since the evidence is too thin.",
                       question.precision, proper_name(question.engine));
  }
  return joined_sentences(
      {shows_change(advice) ? finding_with_change(advice) : finding_without_change(advice),
       measured_quality_sentence(advice)});
}

std::string advice_conclusion(const Advice& advice) {
  if (!advice.runs()) return "";
  const Decision& decision = advice.decision;
  if (shows_change(advice) && decision.verdict != EnergyVerdict::uncertain)
    return decision.sentence;
  auto fault = find_measured_fault(as_contender(advice), quality_limits(advice.question));
  if (!fault && shows_figures(advice)) fault = decision.quality_fault;
  if (fault) return "But " + *fault + ".";
  if (advice.saturated) return "But it cannot keep up with that rate.";
  return shows_change(advice) ? "Measure it before you switch." : "";
}

std::string reason_sentence(const Advice& advice) {
  if (!shows_change(advice) || advice.reason.empty()) return "";
  return upper(advice.reason.substr(0, 1)) + advice.reason.substr(1) + ".";
}

std::string pick_in_its_place_sentence(const Advice& advice, const std::optional<Advice>& pick) {
  if (!pick) return "";
  const Question& question = pick->question;
  if (question.precision == advice.question.precision)
    return "It is the best choice here, so use it.";
  return fmt::format("The best choice with {} is {}.", proper_name(question.engine),
                     question.precision);
}

Tone verdict_tone(const Advice& advice) {
  if (!advice.runs()) return Tone::bad;
  return advice.decision.allow_quant() && shows_change(advice) ? Tone::good : Tone::strong;
}

// The rest of the screen.

/// The asked format, and then what it is set against.
std::vector<Advice> compared_entries(const Advice& advice, const std::optional<Advice>& pick) {
  std::vector<Advice> entries{advice};
  if (pick && pick->question.precision == advice.question.precision) {
    entries.front().pick = true;
  } else if (pick) {
    entries.push_back(*pick);
  }
  if (!advice.is_baseline() && advice.basis != Basis::none)
    entries.push_back(baseline_entry(advice));
  return entries;
}

void add_comparison_table(Screen& screen, const std::vector<Advice>& entries) {
  const Advice& asked = entries.front();
  if (asked.cannot_run || !asked.memory.weights_gb) return;
  // The answer has no speed of decoding for its baseline.
  FormatColumns columns{.decode_speed = false, .throughput = true, .change = shows_change(asked)};
  if (entries.size() > 1 && entries[1].pick && shows_figures(asked)) {
    columns.change = true;
    columns.against = &entries[1];
  }
  ScreenTable table = formats_table(asked.question, columns);
  for (const Advice& entry : entries) table.rows.push_back(format_row(entry, columns));
  screen.table(std::move(table));
  screen.blank_line();
}

/// Adds what the table and the verdict leave unsaid of the quality that was measured.
void add_scored_quality(Screen& screen, const Advice& advice, Priority explanations) {
  const Contender contender = as_contender(advice);
  const auto& rise = advice.perplexity_delta_percent;
  if (rise && !contender.perplexity_delta_percent) {
    screen.paragraph(fmt::format("The rise in perplexity above is a typical one. It was {} on {}.",
                                 format_percent(rise), advice.perplexity_model),
                     std::max(explanations, Priority::low));
  } else if (rise && advice.perplexity_is_of_another_model) {
    screen.paragraph(fmt::format("The perplexity was measured on {}.", advice.perplexity_model),
                     Priority::high);
  }
  if (!advice.divergence || !advice.divergence->kl_divergence) return;
  const bool verdict_has_quality = !measured_quality_sentence(advice).empty() ||
                                   find_measured_fault(contender, quality_limits(advice.question));
  screen.paragraph(fmt::format("Its KL divergence from 16 bits was measured at {}.",
                               format_figure(advice.divergence->kl_divergence, 2)),
                   verdict_has_quality ? Priority::verbose : explanations);
}

void add_step_after_advice(Screen& screen, const Advice& advice) {
  if (advice.replicas) return add_fleet_step(screen, advice.question);
  if (advice.runs() && (!advice.decision.quality_fault || next_step(advice)))
    return add_measuring_step(screen, advice);
  Question open = advice.question;
  if (advice.cannot_run) open.engine = {};
  screen.next_step("To see which format to use", ranking_command(open));
}

/// All that follows the verdict. `explanations` is the priority of what only explains it.
void add_rest_of_advice(Screen& screen, const std::vector<Advice>& entries, Priority explanations) {
  const Advice& advice = entries.front();
  add_figure_remarks(screen, advice, advice.memory.fits == true ? advice.memory.needs_gb() : 0);
  if (shows_figures(advice) && !shows_change(advice))
    screen.paragraph(host_power_sentence(advice.question), Priority::high);
  // A saving surprises nobody.
  screen.paragraph(reason_sentence(advice),
                   advice.delta_percent > 0 ? explanations : Priority::verbose);
  add_scored_quality(screen, advice, explanations);
  const bool context_matters = advice.question.context_length || advice.memory.fits == false;
  screen.paragraph(context_sentence(advice), context_matters ? explanations : Priority::verbose);
  if (const auto& size = advice.crossover_threshold_b) {
    screen.paragraph(
        fmt::format("On this card it saved energy above about {:.1f}B parameters.", *size),
        Priority::verbose);
  }
  if (screen.is_verbose()) {
    if (const auto& loss = advice.typical_quality_loss) {
      screen.paragraph(fmt::format("On other models of this size, {} gave {}.",
                                   advice.question.precision, quality_loss_text(*loss)));
    }
    if (!advice.stack_id.empty())
      screen.paragraph("The interval is for the software stack " + advice.stack_id + ".");
    if (!advice.cannot_run) add_format_details(screen, entries);
    add_sources(screen, advice);
  }
  add_credit(screen, {&advice});
  screen.blank_line();
  add_step_after_advice(screen, advice);
}

void add_advice_title(Screen& screen, const Advice& advice) {
  add_title(screen, advice.question, advice.question.engine,
            workload_phrase(advice.question, advice.memory.context));
}

}  // namespace

std::string advice_verdict(const Advice& advice) {
  return joined_sentences({advice_finding(advice), advice_conclusion(advice)});
}

std::string advice_sentence(const Advice& advice) {
  if (advice.cannot_run) return advice_verdict(advice);
  const Question& question = advice.question;
  const double offloaded_gb = advice.memory.offloaded_gb;
  return joined_sentences(
      {advice_finding(advice), reason_sentence(advice), advice_conclusion(advice),
       offloaded_gb > 0 ? format_figure(offloaded_gb, 2) + " GB of it is offloaded to RAM." : "",
       host_break_even_sentence(advice), certainty_sentence(advice),
       fmt::format("This is for {} ({}).", card_phrase(question), workload_phrase(question, 0))});
}

std::string advice_text(const Advice& advice, const std::optional<Advice>& pick,
                        const Terminal& terminal, Detail detail) {
  Screen screen(terminal, detail);
  const std::vector<Advice> entries = compared_entries(advice, pick);
  add_advice_title(screen, advice);
  add_comparison_table(screen, entries);
  screen.paragraph(
      joined_sentences({advice_verdict(advice), pick_in_its_place_sentence(advice, pick),
                        replicas_sentence(advice)}),
      Priority::always, verdict_tone(advice));
  add_rest_of_advice(screen, entries, Priority::medium);
  return screen.text();
}

std::string gate_text(const Advice& advice, const Terminal& terminal, Detail detail) {
  Screen screen(terminal, detail);
  const auto& lock = advice.decision.lock;
  const Precision& format = advice.question.precision;
  screen.paragraph(
      fmt::format("{}: {}.", eco_gate_name(!lock),
                  lock ? fmt::format("do not switch to {}, because {}", format, *lock)
                       : fmt::format("you can switch to {}, which {}saves energy", format,
                                     advice.memory.fits == true ? "fits and " : "")),
      Priority::always, lock ? Tone::bad : Tone::good);
  screen.blank_line();
  const std::vector<Advice> entries = compared_entries(advice, std::nullopt);
  add_advice_title(screen, advice);
  add_comparison_table(screen, entries);
  if (!advice.cannot_run) screen.paragraph(advice_finding(advice), Priority::high);
  screen.paragraph(replicas_sentence(advice));
  add_rest_of_advice(screen, entries, Priority::verbose);
  return screen.text();
}

}  // namespace ecocompute
