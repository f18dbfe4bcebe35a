#include "render/text/advice_phrases.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "advice/footprint.hpp"
#include "advice/gate.hpp"
#include "advice/likeliest_engine.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "render/numbers.hpp"
#include "render/text/wall_energy.hpp"

namespace ecocompute {
namespace {

/// An interval whose ends are further apart than this factor, with no change inside, says nothing.
constexpr double kWidestUsefulFactor = 10;
/// A path that is longer than this goes by its last part.
constexpr std::size_t kLongestWholePath = 40;
constexpr std::size_t kLongestShortName = 64;

std::string titled(const std::string& name, const Question& question, const Engine& engine) {
  const std::string size = fmt::format("{:g}B", question.params_b);
  const char* kind = question.model.mixture_of_experts ? "mixture of experts" : "model";
  std::string model = fmt::format("A typical {} {}", size, kind);
  if (!question.model.name.empty())
    model = contains(upper(name), size) ? name : fmt::format("{} ({})", name, size);
  return fmt::format("{} on {}{}", model, card_phrase(question),
                     engine.empty() ? "" : ", with " + proper_name(engine));
}

std::string basis_clause(const Advice& advice) {
  if (advice.basis != Basis::measured) return fmt::format("This is {}", name_of(advice.basis));
  return fmt::format("{} measured this{}", advice.is_own_measurement ? "You" : "Others",
                     advice.n ? fmt::format(" (n = {})", *advice.n) : "");
}

std::string range_phrase(const Interval& interval) {
  return format_figure(interval.low, 2) + " to " + format_figure(interval.high, 2);
}

std::string token_count_phrase(double tokens) {
  if (tokens >= 1e9) return fmt::format("{:.3g} billion", tokens / 1e9);
  return tokens >= 1e6 ? fmt::format("{:.3g} million", tokens / 1e6) : format_figure(tokens, 1);
}

/// "7.65 kWh, which costs 2.29 and emits 2.29 kg of CO2".
std::string daily_amounts_phrase(const Footprint& day, double DailyAmount::* amount) {
  std::vector<std::string> effects;
  if (day.money) effects.push_back("costs " + format_figure(*day.money.*amount) + " a day");
  if (day.kg_co2) effects.push_back("emits " + format_figure(*day.kg_co2.*amount) + " kg of CO2");
  return format_figure(day.kwh.*amount) + " kWh" +
         (effects.empty() ? "" : ", which " + joined_with_and(effects));
}

}  // namespace

std::string joined_sentences(const std::vector<std::string>& sentences) {
  std::string text;
  for (const std::string& sentence : sentences) {
    const std::string_view words = trim(sentence);
    if (!words.empty()) text += (text.empty() ? "" : " ") + std::string(words);
  }
  return text;
}

std::string short_model_name(const Question& question) {
  const std::string& name = question.model.name;
  if (name.empty()) return fmt::format("{:g}B", question.params_b);
  const std::vector<std::string> parts = split(name, '/');
  return excerpt(name.size() > kLongestWholePath && !parts.empty() ? parts.back() : name,
                 kLongestShortName);
}

std::string card_phrase(const Question& question) {
  const Card& card = question.card;
  const std::string count = question.cards > 1 ? fmt::format("{} x ", question.cards) : "";
  if (card.name.empty()) return count + "any " + card.arch + " card";
  const std::string remark = card.memory_gb ? fmt::format("{:g} GB", *card.memory_gb) : card.arch;
  const bool name_says_it =
      contains(card.name, replace_all(remark, " ", "")) || contains(card.name, remark);
  return count + one_line(card.name) + (name_says_it ? "" : " (" + remark + ")");
}

std::string question_title(const Question& question, const Engine& engine) {
  return titled(question.model.name, question, engine);
}

std::string short_question_title(const Question& question, const Engine& engine) {
  return titled(short_model_name(question), question, engine);
}

std::string lengths_phrase(const Question& question, int context) {
  std::string text =
      fmt::format("prompt {} tokens, output {} tokens", question.prompt_tokens, question.tokens);
  if (context > 0) text += fmt::format(", context {} tokens", context);
  if (question.cache_type != CacheType::f16)
    text += fmt::format(", {} KV cache", name_of(question.cache_type));
  if (question.power_limit_w) text += fmt::format(", power limit {:g} W", *question.power_limit_w);
  return text;
}

std::string workload_phrase(const Question& question, int context) {
  const std::string load = question.rate ? fmt::format("{:g} request{} a second", *question.rate,
                                                       question.rate == 1.0 ? "" : "s")
                                         : fmt::format("Batch {}", question.batch_size);
  return load + ", " + lengths_phrase(question, context);
}

std::string energy_scope_phrase(const Question& question) {
  if (question.host_watts) return "wall energy";
  return question.card.watts_cover_package ? "chip energy" : "GPU energy";
}

std::string host_power_sentence(const Question& question) {
  if (!question.host_watts) return "";
  return fmt::format("Energy at the wall includes {:g} W for the rest of the machine.",
                     *question.host_watts);
}

std::string host_break_even_sentence(const Advice& advice) {
  if (!shows_change(advice)) return "";
  return joined_sentences(
      {break_even_sentence(advice.break_even_host_watts, advice.delta_percent)});
}

bool change_is_unknown(const Advice& advice) {
  const auto& interval = advice.confidence_interval;
  return interval && advice.basis != Basis::measured &&
         verdict_of(interval) == EnergyVerdict::uncertain &&
         as_ratio(interval->high) > kWidestUsefulFactor * as_ratio(interval->low);
}

bool shows_figures(const Advice& advice) { return advice.runs() && !change_is_unknown(advice); }

bool shows_change(const Advice& advice) {
  return shows_figures(advice) && advice.delta_percent && advice.confidence_interval &&
         advice.baseline_runs();
}

std::string change_range_phrase(const Interval& percent) {
  return format_percent(percent.low, Rounding::estimate) + " to " +
         format_percent(percent.high, Rounding::estimate);
}

std::string certainty_sentence(const std::string& basis, const std::optional<Interval>& change,
                               const std::optional<Interval>& joules) {
  if (!change && !joules) return basis + ".";
  return fmt::format("{}: {}, with 95% confidence.", basis,
                     change ? "the change in energy is " + change_range_phrase(*change)
                            : "a token takes " + range_phrase(*joules) + " J");
}

std::string certainty_sentence(const Advice& advice) {
  if (advice.basis == Basis::none || !shows_figures(advice)) return "";
  if (advice.saturated)
    return basis_clause(advice) + ". A format that cannot keep up is shown at its full load.";
  const Contender contender = as_contender(advice);
  const auto change = shows_change(advice) ? deciding_change(contender).interval : std::nullopt;
  if (const auto& speed = advice.tokens_per_s_interval;
      speed && !change && !advice.joules_per_token_interval) {
    return fmt::format("{}: it gives {} tokens/s, with 95% confidence.", basis_clause(advice),
                       range_phrase(*speed));
  }
  return certainty_sentence(basis_clause(advice), change,
                            deciding_joules_range(advice.joules_per_token_interval,
                                                  advice.quantized.joules_per_token, advice.wall));
}

std::optional<Interval> deciding_joules_range(const std::optional<Interval>& range,
                                              std::optional<Joules> joules,
                                              const std::optional<WallFigures>& wall) {
  if (!range || !joules || !wall) return range;
  const double factor = wall->joules_per_token / *joules;
  return Interval{range->low * factor, range->high * factor};
}

std::string needs_phrase(const Memory& memory) {
  return fmt::format("{:.1f} GB: {:.1f} of weights, {:.1f} of KV cache and {:.1f} of runtime",
                     memory.needs_gb(), memory.weights_gb.value_or(0), memory.cache_gb,
                     memory.runtime_gb);
}

std::string context_sentence(const Advice& advice) {
  const Memory& memory = advice.memory;
  if (memory.max_context.value_or(0) == 0 || advice.cannot_run) return "";
  return fmt::format("{} {} a context of up to {} tokens.", advice.question.precision,
                     memory.fits == true ? "fits with" : "would fit with", *memory.max_context);
}

std::string capacity_sentence(const Question& question, double needs_gb) {
  const Card& card = question.card;
  const auto capacity = capacity_gb(card, question.cards);
  if (!capacity) return "";
  const double sold = *card.memory_gb * question.cards;
  if (needs_gb < sold + 0.05 || needs_gb > *capacity) return "";
  return fmt::format(
      "VRAM is sold in GiB: of your {:g} GiB, a model can use {:.1f} GB (10^9 bytes).", sold,
      *capacity);
}

std::string offloaded_rows_sentence(const Question& question) {
  return fmt::format(
      "Offloaded rows assume {:g} GB of RAM at {:g} GB/s, and leave out the CPU's energy.",
      question.host_memory.gb, question.host_memory.gb_s);
}

std::string offloaded_lengths_sentence(const Question& question) {
  if (question.context_length) return "";
  return "Offloading is sized for this request. For a longer one, give --context-length.";
}

std::string wait_phrase(double milliseconds) {
  if (milliseconds < 1000) return format_figure(milliseconds, 2) + " ms";
  return milliseconds < 10'000 ? format_figure(milliseconds / 1000, 2) + " s"
                               : format_duration(milliseconds / 1000);
}

std::string speeds_sentence(const Advice& advice) {
  if (!shows_figures(advice) || !advice.decode_tokens_per_s || !advice.prompt_tokens_per_s ||
      !advice.ttft_ms || advice.saturated)
    return "";
  // Even a measured answer has only the speed of whole requests.
  return fmt::format(
      "{} is predicted to read the prompt at {} tokens/s and to decode at {}, with a time to first "
      "token of {}.",
      advice.question.precision, format_figure(advice.prompt_tokens_per_s, 2),
      format_figure(advice.decode_tokens_per_s, 2), wait_phrase(*advice.ttft_ms));
}

std::string daily_sentence(const Advice& advice) {
  const auto day = shows_figures(advice) ? daily_footprint(advice) : std::nullopt;
  if (!day) return "";
  return fmt::format("For {} tokens a day, {} takes {}.", token_count_phrase(day->tokens),
                     advice.question.precision,
                     daily_amounts_phrase(*day, &DailyAmount::quantized));
}

std::string baseline_daily_sentence(const Advice& advice) {
  const auto day = shows_change(advice) ? daily_footprint(advice) : std::nullopt;
  if (!day) return "";
  return fmt::format("{} takes {}.", advice.question.baseline,
                     daily_amounts_phrase(*day, &DailyAmount::baseline));
}

}  // namespace ecocompute
