#include "render/advice_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "advice/footprint.hpp"
#include "advice/next_step.hpp"
#include "core/text.hpp"
#include "render/evidence_text.hpp"
#include "render/table.hpp"

namespace ecocompute {
namespace {

std::string interval_text(const Interval& percent) {
  return fmt::format("{} to {}", signed_points(percent.low), signed_points(percent.high));
}

std::string basis_text(const Advice& advice) {
  return advice.n ? fmt::format("{}, n = {}", name_of(advice.basis), *advice.n)
                  : name_of(advice.basis);
}

std::string subject(const Question& question) {
  const std::string size = fmt::format(
      "{:g}B{}", question.params_b, question.facts.mixture_of_experts ? " mixture of experts" : "");
  const Card& card = question.card;
  return fmt::format(
      "{} on {}, prompt {}, output {}",
      question.model.empty() ? size : fmt::format("{} ({})", one_line(question.model), size),
      card.name.empty() ? "any " + card.arch + " card"
                        : fmt::format("{} ({})", one_line(card.name), card.arch),
      question.prompt_tokens, question.tokens);
}

std::string memory_text(const Memory& memory) {
  if (!memory.weights_gb) return "";
  std::string size = format_figure(*memory.weights_gb, 2) + " GB";
  if (!memory.fits) return size;
  return size + (*memory.fits ? ", fits" : ", does not fit");
}

std::string perplexity_text(const Advice& advice, const char* if_unknown) {
  if (!advice.perplexity_delta_percent) return if_unknown;
  return fmt::format("{:+.1f}% on {}", *advice.perplexity_delta_percent, advice.perplexity_model);
}

std::string daily_text(const DailyAmount& amount, const char* unit) {
  const auto figure = [](double value) { return (value > 0 ? "+" : "") + format_figure(value); };
  return fmt::format("{}{} against {} at FP16: {} ({} to {})", format_figure(amount.quantized),
                     unit, format_figure(amount.baseline), figure(amount.change()),
                     figure(amount.change_interval.low), figure(amount.change_interval.high));
}

std::string figure_lines(const Advice& advice) {
  std::string text;
  const auto line = [&](const char* name, const std::string& value) {
    text += fmt::format("  {:<12}{}\n", name, value);
  };
  if (advice.delta_percent && advice.confidence_interval) {
    line("Energy",
         fmt::format("{}% against FP16 (95% interval {}; {})", signed_points(*advice.delta_percent),
                     interval_text(*advice.confidence_interval), basis_text(advice)));
    line("Stack", advice.stack_id.empty() ? "any" : advice.stack_id);
  }
  if (advice.quantized.joules_per_token && advice.baseline.joules_per_token) {
    const bool measured = advice.basis == Basis::measured;
    line("Per token",
         fmt::format("{}{} J, against {} J", measured ? "" : "roughly ",
                     format_figure(advice.quantized.joules_per_token->value(), measured ? 3 : 2),
                     format_figure(advice.baseline.joules_per_token->value(), measured ? 3 : 2)));
  }
  line("Perplexity", perplexity_text(advice, "not measured"));
  if (advice.memory.weights_gb) {
    line("Weights", fmt::format("{}; at FP16 {}", memory_text(advice.memory),
                                memory_text(advice.baseline_memory)));
  }
  if (advice.crossover_threshold_b)
    line("Crossover", fmt::format("it saves above about {:.1f}B", *advice.crossover_threshold_b));
  if (const auto footprint = footprint_of(advice)) {
    line("Each day", daily_text(footprint->kwh, " kWh") + ", for the GPU alone");
    if (footprint->money) line("Money", daily_text(*footprint->money, ""));
    if (footprint->kg_co2) line("CO2", daily_text(*footprint->kg_co2, " kg"));
  }
  return text;
}

std::string decision(const Advice& advice) {
  if (advice.recommendation == Recommendation::do_not_quantize) return "Keep FP16.";
  if (advice.recommendation == Recommendation::uncertain) return "Uncertain.";
  return advice.lock ? "But " + *advice.lock + "." : "Quantize.";
}

std::string settling_line(const Advice& advice) {
  const auto command = settling_command(advice);
  if (!command) return "";
  const bool too_small = advice.baseline_memory.fits == false;
  return fmt::format("To settle it{}: {}\n",
                     too_small ? ", on a card that holds the FP16 weights" : "",
                     one_line(*command));
}

TableRow ranking_row(const Advice& advice) {
  const auto footprint = footprint_of(advice);
  const auto change = [](const std::optional<DailyAmount>& amount) {
    return amount ? format_figure(amount->change()) : "";
  };
  return {advice.question.precision,
          replace_all(name_of(advice.recommendation), "_", " "),
          basis_text(advice),
          advice.delta_percent ? signed_points(*advice.delta_percent) + "%" : "",
          advice.confidence_interval ? interval_text(*advice.confidence_interval) : "",
          perplexity_text(advice, ""),
          memory_text(advice.memory),
          footprint ? change(footprint->kwh) : "",
          footprint ? change(footprint->money) : "",
          footprint ? change(footprint->kg_co2) : ""};
}

std::string engine_ranking(std::span<const Advice> answers) {
  const Question& question = answers[0].question;
  const std::string heading = fmt::format("{}, batch {}", question.engine, question.batch_size);
  if (answers[0].basis == Basis::none) return heading + ": no evidence.\n";
  std::vector<TableRow> rows{{"precision", "advice", "basis", "energy", "95% interval",
                              "perplexity", "weights", "GPU kWh/day", "money/day", "kg CO2/day"}};
  for (const Advice& advice : answers) rows.push_back(ranking_row(advice));
  const auto allowed = std::ranges::find_if(answers, &Advice::allow_quant);
  const Advice& best = allowed == answers.end() ? answers[0] : *allowed;
  return fmt::format("{}\n{}{}\n{}", heading, format_table(rows, 3), advice_sentence(best),
                     settling_line(best));
}

}  // namespace

std::string advice_sentence(const Advice& advice) {
  const Question& question = advice.question;
  std::string setup = fmt::format("with {} at batch {}", question.engine, question.batch_size);
  if (question.prompt_tokens != record::kUsualPromptTokens ||
      question.tokens != record::kUsualTokens)
    setup += fmt::format(", prompt {}, output {}", question.prompt_tokens, question.tokens);
  if (!advice.delta_percent || !advice.confidence_interval) {
    return fmt::format("There is no evidence for {} {}. Uncertain.", question.precision, setup);
  }
  const std::string size = signed_points(std::abs(*advice.delta_percent)).substr(1);
  std::string claim = "may save or cost energy";
  if (recommend(advice.confidence_interval) == Recommendation::quantize)
    claim = "may save energy, by runs that decide nothing";
  if (advice.recommendation == Recommendation::quantize) claim = "saves " + size + "% energy";
  if (advice.recommendation == Recommendation::do_not_quantize)
    claim = "costs " + size + "% more energy";
  return fmt::format("{} {} ({}; {}) {}. {}", question.precision, claim,
                     interval_text(*advice.confidence_interval), basis_text(advice), setup,
                     decision(advice));
}

std::string advice_text(const Advice& advice) {
  std::string text = fmt::format("{} for {}\n{}\n", advice.question.precision,
                                 subject(advice.question), figure_lines(advice));
  if (!advice.evidence.empty()) text += "It rests on:\n" + evidence_by_stack(advice.evidence);
  if (advice.evidence_left_out > 0)
    text += fmt::format("  and {} more; see `ecocompute list`.\n", advice.evidence_left_out);
  if (!advice.evidence.empty()) text += "\n";
  for (const std::string& note : advice.notes) text += one_line(note) + "\n";
  return printable(text + advice_sentence(advice) + "\n" + settling_line(advice));
}

std::string gate_text(const Advice& advice) {
  return printable(fmt::format("{}: {}\n{}{}\n{}", subject(advice.question),
                               advice_sentence(advice), eco_gate_name(advice.allow_quant()),
                               advice.lock ? ": " + *advice.lock : "", settling_line(advice)));
}

std::string ranking_text(const std::vector<Advice>& ranking) {
  std::string text = subject(ranking.at(0).question) + "\n";
  std::set<std::string> sources;
  for (auto first = ranking.begin(); first != ranking.end();) {
    const auto last = std::find_if(first, ranking.end(), [&](const Advice& advice) {
      return advice.question.engine != first->question.engine;
    });
    text += "\n" + engine_ranking({first, last});
    for (; first != last; ++first) {
      for (const Observation* row : first->evidence) sources.insert(source_of(*row));
    }
  }
  text +=
      "\nEach engine is compared with its own 16-bit baseline. --precision shows the rows behind a "
      "line.\n";
  if (!sources.empty()) text += fmt::format("It rests on:\n  {}\n", fmt::join(sources, "\n  "));
  return printable(text);
}

}  // namespace ecocompute
