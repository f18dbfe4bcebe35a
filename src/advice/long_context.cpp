#include "advice/long_context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "advice/evidence_index.hpp"

namespace ecocompute {
namespace {

/// A key and a value of 2 bytes, for 8 heads of 128: the usual grouped-query attention.
constexpr double kCacheBytesPerLayerAndToken = 2 * 2 * 8 * 128;

auto asked_shape(const Question& question) {
  return shape_of(question.facts, question.params_b, question.facts.mixture_of_experts);
}

/// What the context adds to a 16-bit step, as a multiple of that step.
double added_share(const Question& question, int context) {
  return cache_gb(question, std::max(context - kShortContext, 0)) / read_weights_gb(question);
}

}  // namespace

double cache_gb(const Question& question, int context) {
  return kCacheBytesPerLayerAndToken * asked_shape(question).layers * context *
         question.batch_size / 1e9;
}

double read_weights_gb(const Question& question) {
  const auto model = asked_shape(question);
  // A larger batch reaches more of a mixture's experts.
  return 2 * model.params_b *
         (1 - std::pow(1 - (model.active_b / model.params_b), question.batch_size));
}

Figures at_context(const Figures& arm, const Figures& baseline, const Question& question,
                   int context) {
  if (context <= kShortContext) return arm;
  const double share = added_share(question, context);
  Figures longer;
  if (arm.joules_per_token && baseline.joules_per_token) {
    longer.joules_per_token =
        *arm.joules_per_token + Joules(share * baseline.joules_per_token->value());
  }
  if (arm.tokens_per_s && baseline.tokens_per_s) {
    longer.tokens_per_s = 1 / ((1 / *arm.tokens_per_s) + (share / *baseline.tokens_per_s));
  }
  return longer;
}

Advice at_context(Advice advice, int context) {
  if (context <= kShortContext || !advice.delta_percent || !advice.confidence_interval)
    return advice;
  const double kept = 1 / (1 + added_share(advice.question, context));
  const auto [low, high] = *advice.confidence_interval;
  advice.delta_percent = *advice.delta_percent * kept;
  // The truth lies somewhere between no effect of the context and all of it.
  advice.confidence_interval = {std::min(low, low * kept), std::max(high, high * kept)};
  advice.quantized = at_context(advice.quantized, advice.baseline, advice.question, context);
  advice.baseline = at_context(advice.baseline, advice.baseline, advice.question, context);
  advice.basis = Basis::predicted;
  advice.n.reset();
  advice.notes.push_back(
      fmt::format("A context of {} tokens is modelled, not measured: reading its cache costs both "
                  "precisions alike.",
                  context));
  return advice;
}

}  // namespace ecocompute
