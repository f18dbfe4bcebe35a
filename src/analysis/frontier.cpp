#include "analysis/frontier.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/decision.hpp"
#include "analysis/intervals.hpp"

namespace ecocompute {
namespace {

std::optional<TradeOff> trade_off_against_baseline(const Session& session,
                                                   const Measurement& result, bool by_divergence) {
  if (session.is_baseline(result)) return TradeOff{&result};
  const Comparison& comparison = result.comparison;
  const auto& loss =
      by_divergence ? comparison.divergence->kl_divergence : comparison.perplexity_delta_percent;
  const EnergyChange cost = change_in_cost(session, result);
  if (!loss || !cost.percent) return std::nullopt;
  return TradeOff{
      &result, *loss,
      by_divergence ? comparison.divergence->kl_interval : comparison.perplexity_delta_interval,
      *cost.percent, cost.interval};
}

/// The arms must be in order of loss. A `top_k` divergence understates the loss, so it cannot show
/// that its arm loses less than one that was scored exactly.
void mark_unbeaten(std::vector<TradeOff>& arms) {
  double least_of_all = HUGE_VAL;
  double least_of_exact = HUGE_VAL;
  for (TradeOff& arm : arms) {
    if (arm.result->is_withheld()) continue;
    const bool exact = arm.result->comparison.divergence->method == DivergenceMethod::exact;
    arm.unbeaten = arm.cost <= (exact ? least_of_exact : least_of_all);
    least_of_all = std::min(least_of_all, arm.cost);
    if (exact) least_of_exact = std::min(least_of_exact, arm.cost);
  }
}

}  // namespace

EnergyChange change_in_cost(const Session& session, const Measurement& result) {
  if (session.sensor.present()) return deciding_change(as_contender(session, result));
  const auto in_percent = [](const auto& timed) {
    if (!timed.time_ratio) return EnergyChange();
    return EnergyChange{percent_change(*timed.time_ratio),
                        percent_interval(timed.time_ratio_interval)};
  };
  return result.answers ? in_percent(*result.answers) : in_percent(*result.comparison.timing);
}

Frontier find_frontier(const Session& session) {
  const auto results = session.results_at(LoadLevel());
  Frontier frontier{.by_divergence = std::ranges::any_of(results, [](const Measurement& result) {
                      return result.comparison.divergence->kl_divergence.has_value();
                    })};
  std::vector<TradeOff> arms;
  std::vector<Contender> contenders;
  for (const Measurement& result : results) {
    const auto arm = trade_off_against_baseline(session, result, frontier.by_divergence);
    if (!arm) continue;
    arms.push_back(*arm);
    contenders.emplace_back(as_contender(session, result)).costs = {arm->cost};
  }
  if (arms.size() < 2) return frontier;
  // The pick's own order knows that an arm which is wider than the baseline loses less than it.
  for (const std::size_t at : order_by_loss(contenders)) frontier.arms.push_back(arms[at]);
  mark_unbeaten(frontier.arms);
  return frontier;
}

}  // namespace ecocompute
