// A session's arms by what they cost and what they lose, and which of them no other arm beats on
// both: the Pareto frontier.
#pragma once

#include <optional>
#include <vector>

#include "model/decision.hpp"
#include "model/session.hpp"

namespace ecocompute {

/// An arm against the baseline, which itself lies at 0 in both figures.
struct TradeOff {
  const Measurement* result = nullptr;
  /// The KL divergence, or the rise in perplexity in percent.
  double loss = 0;
  std::optional<Interval> loss_interval;
  /// The change in percent that the gate follows, or without a sensor the change in time.
  double cost = 0;
  std::optional<Interval> cost_interval;
  /// Whether no other arm has both less cost and no more loss. An arm whose figures are withheld is
  /// never marked so, and beats no other.
  bool unbeaten = false;
};

struct Frontier {
  /// It is false where no arm has a divergence, and perplexity stands in.
  bool by_divergence = false;
  /// The arms that have both figures, from the least loss to the greatest. It is empty under load,
  /// and unless some arm besides the baseline has them.
  std::vector<TradeOff> arms;
};

/// The change that the gate follows, or without a sensor the change in time.
EnergyChange change_in_cost(const Session& session, const Measurement& result);

/// The session must outlive the result.
Frontier find_frontier(const Session& session);

}  // namespace ecocompute
