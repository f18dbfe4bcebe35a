// Sizes a fleet for a demand before anything is measured. It searches cards, formats and the cards
// of one replica, and gives each the fewest replicas that meet the limits. See docs/load.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advice/advisor.hpp"
#include "advice/next_step.hpp"
#include "analysis/demand.hpp"

namespace ecocompute {

/// Near its throughput a server's queue grows without bound, so a replica is given no more than
/// this share of it, even where no latency is limited.
inline constexpr double kMostReplicaLoad = 0.9;
/// The most requests that a replica may be told to run at once. It bounds the work of a search.
inline constexpr int kMostSlots = 1024;

struct LatencyLimits {
  std::optional<double> max_ttft_ms;
  std::optional<double> max_tpot_ms;
  /// The percentage of requests that must meet each limit.
  double percentile = 95;

  bool are_set() const { return max_ttft_ms || max_tpot_ms; }
};

/// One kind of card that a fleet could be made of.
struct CardOption {
  /// The card, with the model and the workload. Its precision and rate are ignored, and a batch
  /// size above 1 is the most requests that a replica runs at once.
  Question question;
  /// Whether a replica must have the question's number of cards. Otherwise that is searched.
  bool count_is_fixed = false;
  std::optional<double> hour_price;
};

struct FleetSearch {
  /// There is at least one.
  std::vector<CardOption> options;
  /// Empty for the baseline and the engine's usual formats.
  std::vector<std::string> precisions;
  Demand demand;
  LatencyLimits limits;
};

/// A fleet, with what only the model can say of it.
struct ModelledFleet {
  /// If even a lone request misses the limits, it has that request's times and no replicas.
  Fleet fleet;
  /// The advice for one replica at its share of the demand.
  Advice advice;
  /// The most requests that a replica runs at once, and how many it runs on average.
  std::optional<int> slots;
  std::optional<double> running;
  /// The replicas that it takes if the speed is at the slow end of its 95% interval. It is absent
  /// if no number of them would then meet the limits.
  std::optional<double> replicas_if_slow;
  /// The 95% interval of a year's energy, with the expected number of replicas.
  std::optional<Interval> kwh_interval;
};

struct FleetPlan {
  FleetSearch search;
  /// For each card and format, its best count of cards.
  /// The recommended fleet comes first. If all are ruled out, the nearest miss does.
  std::vector<ModelledFleet> fleets;
  std::vector<std::string> tied_with;
  std::vector<Note> notes;
  /// Measures one replica of the recommended fleet at its share of the demand, under the limits.
  std::optional<NextStep> next_step;

  Provision provision() const;
};

/// Throws a usage error if the precisions belong to different engines.
FleetPlan plan_fleet(FleetSearch search, const Advisor& advisor);

/// The fleet of the question's format, card and engine that would serve its rate with no limit on
/// latency. Its replicas may have another number of cards. Nothing if there is no such fleet.
std::optional<Replicas> replicas_to_keep_up(const Question& question, const Advisor& advisor);

}  // namespace ecocompute
