#include "analysis/prompt_cost.hpp"

#include <algorithm>

#include "analysis/intervals.hpp"
#include "analysis/statistics.hpp"

namespace ecocompute {

std::optional<TokenCost> prompt_token_cost(const Session& session, const std::string& arm,
                                           int repeat) {
  const Plan& plan = session.plan;
  const int length = std::ranges::min(plan.output_lengths());
  std::vector<double> tokens, seconds, joules;
  for (const Run& run : session.runs) {
    if (run.arm != arm || run.repeat != repeat || run.length != length || !run.ok()) continue;
    const double each = run.prompt_tokens.value_or(run.prompt_length.value_or(plan.prompt_tokens));
    tokens.push_back(each * plan.batch_size * plan.iterations);
    const double planned = planned_share(plan, run);
    seconds.push_back(planned * run.figures->seconds);
    if (run.figures->joules) joules.push_back(planned * run.figures->joules->value());
  }
  if (tokens.size() != 1 + plan.other_prompt_lengths().size()) return std::nullopt;
  TokenCost cost{.seconds = slope(tokens, seconds).value_or(0)};
  if (joules.size() == tokens.size()) cost.joules = Joules(slope(tokens, joules).value_or(0));
  if (!(cost.joules ? cost.joules->value() > 0 : cost.seconds > 0)) return std::nullopt;
  return cost;
}

PromptCost prompt_cost(const Session& session, const std::string& arm) {
  if (session.plan.prompt_lengths.empty()) return {};
  const std::string& baseline = session.plan.baseline().label;
  std::vector<double> seconds, joules, time_ratios, ratios;
  for (const int repeat : whole_repeats(session)) {
    const auto own = prompt_token_cost(session, arm, repeat);
    if (!own) return {};
    seconds.push_back(own->seconds);
    const auto base = prompt_token_cost(session, baseline, repeat);
    if (base && base->seconds > 0) time_ratios.push_back(own->seconds / base->seconds);
    if (!own->joules) continue;
    joules.push_back(own->joules->value());
    if (base && base->joules) ratios.push_back(*own->joules / *base->joules);
  }
  PromptCost cost;
  if (!seconds.empty() && std::ranges::min(seconds) > 0) {
    cost.tokens_per_s = 1 / geometric_mean(seconds);
    if (time_ratios.size() == seconds.size() && arm != baseline) {
      const RatioEstimate time = estimate_ratio(time_ratios);
      cost.time_ratio = time.ratio;
      cost.time_ratio_interval = time.interval;
    }
  }
  if (joules.empty()) return cost;
  cost.joules_per_token = Joules(geometric_mean(joules));
  if (ratios.size() != joules.size() || arm == baseline) return cost;
  const RatioEstimate estimate = estimate_ratio(ratios);
  cost.delta_percent = percent_change(estimate.ratio);
  cost.confidence_interval = percent_interval(estimate.interval);
  return cost;
}

}  // namespace ecocompute
