#include "advice/long_context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "advice/gate.hpp"
#include "advice/physics/cases.hpp"
#include "advice/physics_answer.hpp"

namespace ecocompute {
namespace {

/// What the context adds to a step of the baseline, as multiples of its time and its energy.
std::pair<double, double> added_shares(const Question& question, int context) {
  auto setup = physics::make_setup(question, question.baseline);
  if (!setup) return {};
  // The cache is taken to fit: whether it does is said apart.
  setup->capacity_gb = 1e12;
  setup->counts_prompt = false;
  setup->output = 1;
  setup->rate.reset();
  const auto step_at = [&](int tokens) {
    setup->prompt = tokens;
    return physics::modelled_cost(*setup, physics::Constants::bundled());
  };
  const int counted = std::max(kShortContext, question.prompt_tokens + question.tokens);
  const physics::Cost usual = step_at(counted);
  const physics::Cost longer = step_at(std::max(context, counted));
  return {(longer.seconds / usual.seconds) - 1, (longer.joules / usual.joules) - 1};
}

void scale(std::optional<Interval>& interval, double factor) {
  if (interval) interval = {interval->low * factor, interval->high * factor};
}

}  // namespace

Figures at_context(const Figures& arm, const Figures& baseline, const Question& question,
                   int context) {
  if (context <= kShortContext) return arm;
  const auto [of_time, of_energy] = added_shares(question, context);
  Figures longer;
  if (arm.joules_per_token && baseline.joules_per_token) {
    longer.joules_per_token =
        *arm.joules_per_token + Joules(of_energy * baseline.joules_per_token->value());
  }
  if (arm.tokens_per_s && baseline.tokens_per_s) {
    longer.tokens_per_s = 1 / ((1 / *arm.tokens_per_s) + (of_time / *baseline.tokens_per_s));
  }
  hold_to_power_limit(longer, question, std::max(arm.watts(), baseline.watts()));
  return longer;
}

Advice at_context(Advice advice, int context) {
  const bool has_change = advice.delta_percent && advice.confidence_interval;
  const bool has_figures = has_change || (advice.is_baseline() && advice.basis != Basis::none);
  if (context <= kShortContext || !has_figures) return advice;
  if (has_change) {
    const double kept = 1 / (1 + added_shares(advice.question, context).second);
    const auto [low, high] = *advice.confidence_interval;
    advice.delta_percent = *advice.delta_percent * kept;
    // The truth lies somewhere between no effect of the context and all of it.
    advice.confidence_interval = {std::min(low, low * kept), std::max(high, high * kept)};
  }
  const Figures longer = at_context(advice.quantized, advice.baseline, advice.question, context);
  if (longer.joules_per_token && longer.tokens_per_s) {
    scale(advice.joules_per_token_interval,
          *longer.joules_per_token / advice.quantized.joules_per_token.value());
    const double slower = *longer.tokens_per_s / advice.quantized.tokens_per_s.value();
    scale(advice.tokens_per_s_interval, slower);
    if (advice.decode_tokens_per_s) *advice.decode_tokens_per_s *= slower;
  }
  advice.quantized = longer;
  advice.baseline = at_context(advice.baseline, advice.baseline, advice.question, context);

  advice.basis = Basis::predicted;
  advice.n.reset();
  // A modelled context is no reason to open a gate that the evidence locks.
  if (advice.decision.lock) advice.objection = advice.decision.lock;
  conclude(advice);
  advice.notes.push_back(
      fmt::format("A context of {} tokens is modelled, not measured. Reading its KV cache costs "
                  "both formats the same.",
                  context));
  return advice;
}

}  // namespace ecocompute
