#include "stats/decision.hpp"

#include <algorithm>

#include "stats/results.hpp"

namespace ecocompute {
namespace {

bool speaks_of_quantizing(const Measurement& result) {
  return result.conditions.precision != result.comparison.baseline &&
         record::in_precision_alone(result.comparison.differs_in) &&
         result.conditions.window != kLoadWindow;
}

bool keeps_quality(const Plan& plan, const Measurement& result) {
  return within_quality_limit(result.comparison.perplexity_delta_percent,
                              plan.max_perplexity_increase);
}

double deciding_change(const Measurement& result) {
  return (result.wall ? result.wall->delta_percent : result.comparison.delta_percent).value_or(0);
}

}  // namespace

EnergyVerdict verdict_of(const Measurement& result) {
  return result.is_withheld() ? EnergyVerdict::uncertain
                              : verdict_of(result.comparison.confidence_interval);
}

EnergyVerdict deciding_verdict(const Measurement& result) {
  return result.wall && !result.is_withheld() ? verdict_of(result.wall->confidence_interval)
                                              : verdict_of(result);
}

bool differs_only_in_precision(const Measurement& result) {
  const std::vector<std::string>& differs_in = result.comparison.differs_in;
  return !differs_in.empty() && record::in_precision_alone(differs_in);
}

bool differs_only_in_precision(const Session& session, std::size_t arm) {
  return std::ranges::all_of(session.results_for_arm(arm), [](const Measurement* result) {
    return differs_only_in_precision(*result);
  });
}

bool compares_precisions(const Session& session) {
  return std::ranges::all_of(session.results, [&](const Measurement& result) {
    return session.is_baseline(result) || differs_only_in_precision(result);
  });
}

Recommendation recommendation_of(const Measurement& result) {
  return speaks_of_quantizing(result) ? recommend(verdict_of(result)) : Recommendation::uncertain;
}

bool opens_gate(const Plan& plan, const Measurement& result) {
  return speaks_of_quantizing(result) && deciding_verdict(result) == EnergyVerdict::saves &&
         keeps_quality(plan, result);
}

std::vector<std::string> best_arms(const Session& session) {
  const Plan& plan = session.plan;
  const auto results = session.results_at(LoadLevel());
  const auto has_interval = [](const Measurement& result) {
    return result.comparison.confidence_interval.has_value();
  };
  if (!compares_precisions(session) || std::ranges::none_of(results, has_interval) ||
      std::ranges::any_of(results, &Measurement::is_withheld)) {
    return {};
  }
  const Measurement* baseline = &results.front();
  const Measurement* leader = baseline;
  std::vector<const Measurement*> candidates{baseline};
  for (const Measurement& result : results) {
    if (!result.comparison.delta_percent || !keeps_quality(plan, result)) continue;
    candidates.push_back(&result);
    if (opens_gate(plan, result) && deciding_change(result) < deciding_change(*leader))
      leader = &result;
  }
  std::vector<std::string> best{leader->arm};
  for (const Measurement* result : candidates) {
    const bool beaten = leader == baseline ? deciding_verdict(*result) == EnergyVerdict::costs
                                           : !opens_gate(plan, *result) ||
                                                 clearly_cheaper(session, leader->arm, result->arm);
    if (result != leader && !beaten) best.push_back(result->arm);
  }
  return best;
}

}  // namespace ecocompute
