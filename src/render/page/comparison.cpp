#include "render/page/comparison.hpp"

#include <fmt/format.h>

#include "advice/direct.hpp"
#include "io/sharing.hpp"
#include "render/numbers.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {
namespace {

Tone tone_of(Recommendation recommendation) {
  if (recommendation == Recommendation::uncertain) return Tone::plain;
  return recommendation == Recommendation::quantize ? Tone::saves : Tone::costs;
}

Mark mark_of(const record::Measurement& row) {
  using enum Mark::Shape;
  Mark mark{.shape = row.own() ? own : published,
            .tone = row.comparison.delta_percent.value() < 0 ? Tone::saves : Tone::costs,
            .single = row.n == 1};
  if (!record::doubts_among(row.flags).empty()) mark.shape = doubtful;
  if (row.comparison.confidence_interval)
    mark.tone = tone_of(recommend(row.comparison.confidence_interval));
  return mark;
}

}  // namespace

std::string Comparison::tip() const {
  return fmt::format("{}: {}, n = {}", name, with_minus_signs(format_change(percent, interval)), n);
}

std::string title_of(Quantity quantity) {
  return quantity == Quantity::energy ? "Energy per token" : "Time per token";
}

Quantity quantity_of(const Session& session) {
  return session.sensor.present() ? Quantity::energy : Quantity::time;
}

Comparison comparison_of(const record::Measurement& row) {
  Comparison comparison{
      .name = dotted(
          {row.conditions.precision, shareable_model_name(row.conditions.model),
           row.conditions.gpu_model,
           row.conditions.batch_size == 1 ? "" : fmt::format("batch {}", row.conditions.batch_size),
           workload_text(row.conditions)}),
      .group = dotted({row.conditions.engine, row.conditions.precision}),
      .percent = row.comparison.delta_percent.value(),
      .interval = row.comparison.confidence_interval,
      .n = row.n,
      .mark = mark_of(row)};
  if (row.tokens_per_s > 0 && row.comparison.baseline_tokens_per_s > 0 &&
      !row.has_flag(kBaselineSpeedFromSeparateRun)) {
    comparison.time_ratio = *row.comparison.baseline_tokens_per_s / *row.tokens_per_s;
  }
  if (!row.has_flag(kSuspectPerplexity)) {
    comparison.perplexity_percent = row.comparison.perplexity_delta_percent;
  }
  return comparison;
}

std::optional<Comparison> comparison_of(const Session& session, const Measurement& result) {
  if (!(result.comparison.timing->time_ratio > 0)) return std::nullopt;
  Comparison comparison{.name = result.arm,
                        .group = result.conditions.precision,
                        .n = result.n,
                        .time_ratio = result.comparison.timing->time_ratio,
                        .perplexity_percent = result.comparison.perplexity_delta_percent,
                        .mark = {.single = result.n == 1}};
  if (quantity_of(session) == Quantity::time) {
    comparison.percent = percent_change(*result.comparison.timing->time_ratio);
    if (const auto& ratios = result.comparison.timing->time_ratio_interval) {
      comparison.interval = {percent_change(ratios->low), percent_change(ratios->high)};
    }
    return comparison;
  }
  if (!result.comparison.delta_percent) return std::nullopt;
  comparison.percent = *result.comparison.delta_percent;
  comparison.interval = result.comparison.confidence_interval;
  if (!result.is_withheld())
    comparison.mark.tone = tone_of(recommend(result.comparison.confidence_interval));
  if (result.is_withheld()) comparison.mark.shape = Mark::Shape::doubtful;
  return comparison;
}

Comparisons comparisons_of(const Session& session) {
  Comparisons comparisons;
  for (const Measurement& result : session.results) {
    if (auto found = comparison_of(session, result)) comparisons.push_back(std::move(*found));
  }
  return comparisons;
}

}  // namespace ecocompute::page
