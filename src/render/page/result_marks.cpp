#include "render/page/result_marks.hpp"

#include <fmt/format.h>

#include "advice/direct.hpp"
#include "io/sharing.hpp"
#include "render/numbers.hpp"
#include "render/page/layout.hpp"
#include "stats/paired.hpp"

namespace ecocompute::page {
namespace {

Tone result_tone(const Measurement& result) {
  const record::Comparison& comparison = result.comparison;
  if (result.is_withheld() || !comparison.delta_percent) return Tone::plain;
  // Other sources seldom state an interval, so the sign is all that there is to go by. Our own
  // sessions lack one only after a single pair, which decides nothing.
  if (!comparison.confidence_interval && result.source.origin != Origin::measured)
    return *comparison.delta_percent < 0 ? Tone::saves : Tone::costs;
  const EnergyVerdict verdict = verdict_of(comparison.confidence_interval);
  if (verdict == EnergyVerdict::uncertain) return Tone::plain;
  return verdict == EnergyVerdict::saves ? Tone::saves : Tone::costs;
}

}  // namespace

std::string quantity_title(Quantity quantity) {
  return quantity == Quantity::energy ? "Energy per token" : "Time per token";
}

Quantity measured_quantity(const Session& session) {
  return session.sensor.present() ? Quantity::energy : Quantity::time;
}

NamedResult named_by_conditions(const Measurement& row) {
  const record::Conditions& conditions = row.conditions;
  return {
      &row,
      dotted({conditions.precision, shareable_model_name(conditions.model), conditions.gpu_model,
              conditions.batch_size == 1 ? "" : fmt::format("batch {}", conditions.batch_size),
              workload_text(conditions)}),
      dotted({conditions.engine, conditions.precision})};
}

NamedResults compared_arms(const Session& session) {
  NamedResults arms;
  for (const Measurement& result : session.results_at(LoadLevel())) {
    if (has_change(session, result))
      arms.push_back({&result, result.arm, result.conditions.precision});
  }
  return arms;
}

std::optional<double> time_ratio(const Measurement& result) {
  const record::Comparison& comparison = result.comparison;
  if (comparison.timing->time_ratio > 0) return comparison.timing->time_ratio;
  if (result.tokens_per_s > 0 && comparison.baseline_tokens_per_s > 0 &&
      !result.has_flag(kBaselineSpeedFromSeparateRun)) {
    return *comparison.baseline_tokens_per_s / *result.tokens_per_s;
  }
  return std::nullopt;
}

bool has_change(const Session& session, const Measurement& result) {
  if (session.sensor.present()) return result.comparison.delta_percent.has_value();
  // Where requests arrive at a set rate, the time per token is the arrivals' and not the arm's.
  return !result.conditions.rate && time_ratio(result);
}

double plotted_change(const Measurement& result) {
  const auto& energy = result.comparison.delta_percent;
  return energy ? *energy : percent_change(time_ratio(result).value());
}

std::optional<Interval> plotted_interval(const Measurement& result) {
  const record::Comparison& comparison = result.comparison;
  return comparison.delta_percent ? comparison.confidence_interval
                                  : percent_interval(comparison.timing->time_ratio_interval);
}

std::string change_summary(const Measurement& result) {
  return fmt::format(
      "{}, n = {}",
      with_minus_signs(format_change(plotted_change(result), plotted_interval(result))), result.n);
}

std::string change_tip(const NamedResult& named) {
  return named.name + ": " + change_summary(*named.result);
}

Symbol result_symbol(const Measurement& result) {
  using enum Symbol::Shape;
  Symbol symbol{result.own() ? own : published, result_tone(result), result.n == 1};
  if (result.is_withheld() || result.is_saturated() || !record::doubts_among(result.flags).empty())
    symbol.shape = doubtful;
  return symbol;
}

}  // namespace ecocompute::page
