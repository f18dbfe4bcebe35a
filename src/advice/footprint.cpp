#include "advice/footprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/demand.hpp"
#include "base/setting_error.hpp"

namespace ecocompute {
namespace {

constexpr double kSecondsInDay = 86'400;
/// How far a count of tokens may be from another and still be taken for the same one, rounded.
constexpr double kRoundingOfTokens = 1.05;

std::optional<double> replicas_for_day(double tokens, const Figures& figures) {
  if (!figures.tokens_per_s) return std::nullopt;
  return replicas_for(tokens / kRoundingOfTokens, *figures.tokens_per_s * kSecondsInDay);
}

}  // namespace

std::optional<Usage> daily_usage(const Question& question, std::optional<double> tokens_per_day,
                                 std::optional<double> price_per_kwh,
                                 std::optional<double> grams_co2_per_kwh) {
  if (!tokens_per_day && !price_per_kwh && !grams_co2_per_kwh) return std::nullopt;
  if (!question.rate) {
    if (!tokens_per_day)
      throw setting_error("--price and --carbon need --tokens-per-day or --rate");
    return Usage{*tokens_per_day, price_per_kwh, grams_co2_per_kwh};
  }
  const double tokens = *question.rate * question.tokens * kSecondsInDay;
  if (tokens_per_day &&
      std::max(*tokens_per_day / tokens, tokens / *tokens_per_day) > kRoundingOfTokens) {
    throw setting_error({"--tokens-per-day {:g} contradicts --rate {:g}, which with {} output "
                         "tokens in each request "
                         "makes {:.3g} a day",
                         *tokens_per_day, *question.rate, question.tokens, tokens},
                        {"Leave --tokens-per-day out, or give --rate {:.3g}.",
                         *tokens_per_day / question.tokens / kSecondsInDay});
  }
  return Usage{tokens, price_per_kwh, grams_co2_per_kwh};
}

std::optional<Footprint> daily_footprint(const Advice& advice) {
  constexpr double joules_per_kwh = 3.6e6;
  const Question& question = advice.question;
  const auto& usage = question.usage;
  if (!usage || !advice.quantized.joules_per_token) return std::nullopt;
  std::optional<WallFigures> counted =
      question.host_watts ? advice.wall
                          : WallFigures{*advice.quantized.joules_per_token, advice.delta_percent,
                                        advice.confidence_interval};
  if (counted && question.precision.counts_as(question.baseline))
    counted = {counted->joules_per_token, 0, Interval{}};
  if (!counted || !counted->delta_percent || !counted->confidence_interval) return std::nullopt;

  double tokens = usage->tokens_per_day;
  if (const auto& speed = advice.quantized.tokens_per_s; speed && advice.saturated)
    tokens = std::min(tokens, *speed * kSecondsInDay);
  const double ratio = as_ratio(*counted->delta_percent);
  const double kwh = counted->joules_per_token.value() / ratio * tokens / joules_per_kwh;
  const Interval percent = *counted->confidence_interval;
  const auto amount = [&](double per_kwh) {
    const double baseline = kwh * per_kwh;
    return DailyAmount{
        baseline, baseline * ratio, {baseline * percent.low / 100, baseline * percent.high / 100}};
  };
  Footprint footprint{.tokens = tokens,
                      .replicas = replicas_for_day(tokens, advice.quantized),
                      .baseline_replicas = replicas_for_day(tokens, advice.baseline),
                      .kwh = amount(1)};
  if (usage->price_per_kwh) footprint.money = amount(*usage->price_per_kwh);
  if (usage->grams_co2_per_kwh) footprint.kg_co2 = amount(*usage->grams_co2_per_kwh / 1000);
  return footprint;
}

std::optional<Note> overfull_day_note(const Advice& advice) {
  const auto day = daily_footprint(advice);
  if (!day) return std::nullopt;
  const Question& question = advice.question;
  if (day->tokens < question.usage->tokens_per_day) {
    return essential_note(
        fmt::format("The day's totals for {} are for the {:.3g} tokens that it can serve, of the "
                    "{:.3g} that the rate asks for.",
                    question.precision, day->tokens, question.usage->tokens_per_day),
        "The day's totals are only for the tokens that it can serve.");
  }
  const bool is_own = day->replicas > 1.0;
  const auto& replicas = is_own ? day->replicas : day->baseline_replicas;
  if (replicas.value_or(1) == 1) return std::nullopt;
  std::string note = fmt::format(
      "With {}, {} can generate only {:.3g} tokens in a day. Its totals for {:.3g} are those of "
      "{:.0f} replicas.",
      is_own ? question.precision : question.baseline,
      question.cards == 1 ? "this card" : "these cards",
      (is_own ? advice.quantized : advice.baseline).tokens_per_s.value() * kSecondsInDay,
      day->tokens, *replicas);
  if (!is_own) return note;
  return essential_note(note,
                        fmt::format("That many tokens a day take {:.0f} replicas.", *replicas));
}

}  // namespace ecocompute
