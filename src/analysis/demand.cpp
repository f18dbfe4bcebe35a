#include "analysis/demand.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "analysis/arm_differences.hpp"
#include "analysis/decision.hpp"
#include "analysis/intervals.hpp"
#include "analysis/load_results.hpp"
#include "analysis/results.hpp"
#include "base/error.hpp"

namespace ecocompute {
namespace {

std::string with_level(const Measurement& result, std::string_view reason) {
  return fmt::format("with {}, {}", level_text(load_level(result)), reason);
}

/// An arm at one level.
struct Served {
  double rate = 0;
  const Measurement* result = nullptr;

  bool held() const { return !result->is_saturated() && result->serving->meets_limits != false; }
};

/// The two levels around a rate, and how far it lies towards the upper.
struct Between {
  Served lower;
  Served upper;
  double share = 0;
};

/// The fewest requests that can establish a capacity. Fewer than ten show nothing of a queue, and a
/// percentile needs enough requests for one to lie past it.
std::int64_t least_requests(const Plan& plan) {
  constexpr std::int64_t handful = 10;
  if (!plan.has_limits()) return handful;
  return std::max<std::int64_t>(handful, std::llround(100 / std::max(1.0, 100 - plan.percentile)));
}

/// Up to the arm's capacity, by ascending rate. A closed loop's rate is the one that it reached.
std::vector<Served> served_levels(const Session& session, std::size_t arm, Fleet& fleet) {
  std::vector<Served> served;
  const double most = session.capacity[arm].level.value_or(LoadLevel()).amount();
  for (const Measurement* result : session.results_for_arm(arm)) {
    const LoadLevel level = load_level(*result);
    const auto& doubt = result->serving->doubt;
    if (doubt && !result->is_saturated()) fleet.passed_over = with_level(*result, *doubt);
    if (level.amount() > most || doubt || !result->requests_per_s()) continue;
    served.push_back({level.rate.value_or(*result->requests_per_s()), result});
  }
  std::ranges::stable_sort(served, {}, &Served::rate);
  const std::int64_t least = least_requests(session.plan);
  for (; !served.empty(); served.pop_back()) {
    const Served& highest = served.back();
    if (!highest.held()) continue;
    if (highest.result->serving->requests >= least) break;
    fleet.passed_over =
        with_level(*highest.result,
                   fmt::format("{} had only {} requests, and a capacity takes {}; raise --duration",
                               fleet.arm, highest.result->serving->requests, least));
  }
  return served;
}

Between around(const std::vector<Served>& served, double rate) {
  auto upper = std::ranges::lower_bound(served, rate * (1 - 1e-9), {}, &Served::rate);
  if (upper == served.end()) --upper;
  if (upper == served.begin() || rate >= upper->rate * (1 - 1e-9)) return {*upper, *upper};
  const Served& lower = *std::prev(upper);
  return {lower, *upper, (rate - lower.rate) / (upper->rate - lower.rate)};
}

/// The whole fleet's power by each repeat alone.
std::map<int, double> watts_by_repeat(const Session& session, const Fleet& fleet,
                                      const Between& levels, double host_watts) {
  std::map<int, double> lower, upper, whole;
  for (const Run& run : session.runs) {
    if (run.arm != fleet.arm || !run.ok() || !run.figures->joules) continue;
    const double watts = (run.figures->joules->value() / run.figures->seconds) + host_watts;
    if (run.level == load_level(*levels.lower.result)) lower[run.repeat] = watts;
    if (run.level == load_level(*levels.upper.result)) upper[run.repeat] = watts;
  }
  for (const auto& [repeat, watts] : lower) {
    if (upper.contains(repeat))
      whole[repeat] = *fleet.replicas * std::lerp(watts, upper[repeat], levels.share);
  }
  return whole;
}

/// Says so if the arm wrote or read less than another, which flatters it.
std::optional<std::string> did_less(const Session& session, const Measurement& own) {
  const Session one_level = at_level(session, load_level(own));
  const auto results = session.results_at(load_level(own));
  const bool wrote_all =
      !session.workload && own.serving->mean_output_tokens >= session.plan.tokens;
  const auto read = [&](const Measurement& of) {
    return longest_prompt(one_level, of.arm).value_or(0);
  };
  for (const Measurement& other : results) {
    std::optional<std::string> unequal;
    if (!wrote_all && own.serving->mean_output_tokens < other.serving->mean_output_tokens)
      unequal = unequal_lengths(own, other);
    // Prompts are held against the baseline's: this arm's is nearer the shorter of the two.
    if (!unequal && !session.workload && 2 * read(own) < read(other) + read(results[0]))
      unequal = unequal_prompts(one_level, other.arm);
    if (unequal) return unequal;
  }
  return std::nullopt;
}

/// Sizes the fleet of one arm, and fills `by_repeat` with the fleet's power in each repeat.
Fleet size_fleet(const Session& session, std::size_t arm, const Demand& demand,
                 std::map<int, double>& by_repeat) {
  const Plan& plan = session.plan;
  Fleet fleet{.arm = plan.arms[arm].label};
  const std::vector<Served> served = served_levels(session, arm, fleet);
  if (served.empty()) {
    fleet.ruled_out = plan.has_limits() ? "it held the limits at no level" : "it served no level";
    if (fleet.passed_over) fleet.ruled_out = std::exchange(fleet.passed_over, std::nullopt);
    return fleet;
  }
  fleet.capacity = served.back().rate;
  // 2.1 over 0.7 is a hair above 3.
  fleet.replicas = std::ceil(demand.requests_per_s / *fleet.capacity * (1 - 1e-12));
  const double rate = fleet.rate_per_replica.emplace(demand.requests_per_s / *fleet.replicas);
  fleet.below_measured = rate < served.front().rate * (1 - 1e-9);
  const Between levels = around(served, rate);
  const Measurement& lower = *levels.lower.result;
  const Measurement& upper = *levels.upper.result;
  fleet.n = std::min(lower.n, upper.n);
  if (lower.watts && upper.watts) {
    const double host_watts = demand.host_watts.value_or(0);
    const Interval around{*lower.watts + host_watts, *upper.watts + host_watts};
    fleet.watts = std::lerp(around.low, around.high, levels.share);
    if (levels.share > 0) fleet.watts_around = around;
    const double kwh = *fleet.replicas * *fleet.watts * demand.pue * kHoursInYear / 1e3;
    fleet.per_year.kwh = kwh;
    if (demand.price_per_kwh) fleet.per_year.money = kwh * *demand.price_per_kwh;
    if (demand.grams_co2_per_kwh) fleet.per_year.kg_co2 = kwh * *demand.grams_co2_per_kwh / 1e3;
    by_repeat = watts_by_repeat(session, fleet, levels, host_watts);
  }
  for (const Served& used : {served.back(), levels.upper, levels.lower}) {
    if (!used.held()) {
      fleet.ruled_out = with_level(
          *used.result, "it did not hold, though it did at a higher level; measure again");
    }
    if (const auto less = did_less(session, *used.result))
      fleet.ruled_out = with_level(*used.result, *less);
  }
  for (const Served& used : {levels.upper, levels.lower}) {
    const Measurement& baseline = session.results_at(load_level(*used.result)).front();
    if (used.result->is_withheld() && !baseline.serving->doubt)
      fleet.withheld = with_level(*used.result, used.result->withheld);
  }
  if (auto fault = decide(session, upper).quality_fault) fleet.ruled_out = std::move(fault);
  return fleet;
}

bool clearly_less(const std::map<int, double>& watts, const std::map<int, double>& other) {
  std::vector<double> ratios;
  for (const auto& [repeat, own] : watts) {
    if (other.contains(repeat)) ratios.push_back(own / other.at(repeat));
  }
  return are_clearly_below_one(ratios);
}

/// Power bends above the line between two levels, so a lead there must hold at both, or against
/// the upper one's power.
bool leads_between_levels(const Fleet& first, const Fleet& other) {
  if (!first.watts_around || !other.watts) return true;
  const auto [low, high] = *first.watts_around;
  return *first.replicas * high < *other.replicas * *other.watts ||
         (first.replicas == other.replicas && other.watts_around && low < other.watts_around->low &&
          high < other.watts_around->high);
}

}  // namespace

Provision provision(const Session& session, const Demand& demand) {
  if (!session.plan.under_load()) {
    throw invalid_input("this session had a fixed batch, which tells nothing of a demand",
                        "Measure under load: ecocompute measure --rate 1,2,4");
  }
  std::vector<Fleet> fleets;
  std::vector<Contender> contenders;
  std::vector<std::map<int, double>> watts(session.plan.arms.size());
  for (std::size_t arm = 0; arm < session.plan.arms.size(); ++arm) {
    const Fleet& fleet = fleets.emplace_back(size_fleet(session, arm, demand, watts[arm]));
    Contender& contender = contenders.emplace_back(as_contender(session, session.results[arm]));
    // The fleet's own figures decide, and not those of a comparison at one level.
    contender.has_evidence = true;
    contender.cannot_run = fleet.ruled_out;
    contender.costs = {fleet.per_year.kwh.value_or(HUGE_VAL), fleet.replicas.value_or(HUGE_VAL)};
  }
  const auto surely_cheaper = [&](std::size_t arm, std::size_t other_arm) {
    const Fleet& first = fleets[arm];
    const Fleet& other = fleets[other_arm];
    if (first.replicas == other.replicas && (first.withheld || other.withheld)) return false;
    if (!first.watts) return first.replicas < other.replicas;
    // An upper bound may hide a lower figure.
    return clearly_less(watts[arm], watts[other_arm]) && !other.below_measured &&
           leads_between_levels(first, other);
  };
  const QualityLimits limits = quality_limits(session.plan);
  const auto picked = pick(contenders, limits, PickAim::least_cost, surely_cheaper);
  Provision answer{.demand = demand};
  for (const std::size_t arm : order_by_merit(contenders, limits, PickAim::least_cost)) {
    answer.fleets.push_back(fleets[arm]);
    if (std::ranges::count(picked, arm) > 0 && arm != picked.front())
      answer.tied_with.push_back(fleets[arm].arm);
  }
  return answer;
}

}  // namespace ecocompute
