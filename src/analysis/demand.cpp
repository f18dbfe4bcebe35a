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
  const Plan& plan = session.plan;
  const std::int64_t least =
      least_requests(plan.has_limits() ? std::optional(plan.percentile) : std::nullopt);
  for (; !served.empty(); served.pop_back()) {
    const Served& highest = served.back();
    if (!highest.held()) continue;
    if (highest.result->serving->requests >= least) break;
    fleet.passed_over = with_level(
        *highest.result,
        fmt::format(
            "{} had only {} requests, and {} are needed to tell its capacity; raise --duration",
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
                 std::optional<double> card_hour_price, std::map<int, double>& by_repeat) {
  const Plan& plan = session.plan;
  const Conditions& of = session.results[arm].conditions;
  Fleet fleet{.arm = plan.arms[arm].label,
              .gpu_model = of.gpu_model,
              .engine = of.engine,
              .precision = of.precision,
              .cards = std::max(1, of.num_gpus),
              .card_hour_price = card_hour_price};
  const std::vector<Served> served = served_levels(session, arm, fleet);
  if (served.empty()) {
    fleet.ruled_out = plan.has_limits() ? "it did not meet your latency limits at any load"
                                        : "it did not keep up with any load";
    if (fleet.passed_over) fleet.ruled_out = std::exchange(fleet.passed_over, std::nullopt);
    return fleet;
  }
  share_demand(fleet, served.back().rate, demand);
  const double rate = *fleet.rate_per_replica;
  fleet.below_measured = rate < served.front().rate * (1 - 1e-9);
  const Between levels = around(served, rate);
  const Measurement& lower = *levels.lower.result;
  const Measurement& upper = *levels.upper.result;
  fleet.n = std::min(lower.n, upper.n);
  fleet.ttft_ms = upper.serving->ttft_at_percentile_ms;
  fleet.tpot_ms = upper.serving->tpot_at_percentile_ms;
  if (lower.watts && upper.watts) {
    const double host_watts = demand.host_watts.value_or(0);
    const Interval around{*lower.watts + host_watts, *upper.watts + host_watts};
    fleet.watts = std::lerp(around.low, around.high, levels.share);
    if (levels.share > 0) fleet.watts_around = around;
    by_repeat = watts_by_repeat(session, fleet, levels, host_watts);
  }
  fleet.per_year = per_year(fleet, demand);
  for (const Served& used : {served.back(), levels.upper, levels.lower}) {
    if (!used.held()) {
      fleet.ruled_out = with_level(*used.result,
                                   "it fell behind or missed your latency limits, although it "
                                   "coped with a higher load; measure again");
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

double replicas_for(double requests_per_s, double capacity) {
  // 2.1 over 0.7 is a hair above 3.
  return std::ceil(requests_per_s / capacity * (1 - 1e-12));
}

void share_demand(Fleet& fleet, double capacity, const Demand& demand) {
  fleet.capacity = capacity;
  fleet.replicas = replicas_for(demand.requests_per_s, capacity);
  fleet.rate_per_replica = demand.requests_per_s / *fleet.replicas;
}

PerYear per_year(const Fleet& fleet, const Demand& demand) {
  const double replica_hours = fleet.replicas.value() * kHoursInYear;
  PerYear year;
  if (fleet.card_hour_price) year.card_cost = replica_hours * fleet.cards * *fleet.card_hour_price;
  if (!fleet.watts) return year;
  const double kwh = year.kwh.emplace(replica_hours * *fleet.watts * demand.pue / 1e3);
  if (demand.price_per_kwh) year.money = kwh * *demand.price_per_kwh;
  if (demand.grams_co2_per_kwh) year.kg_co2 = kwh * *demand.grams_co2_per_kwh / 1e3;
  return year;
}

std::vector<double> fleet_costs(const Fleet& fleet, const Demand& demand) {
  std::vector<double> costs{fleet.per_year.kwh.value_or(HUGE_VAL),
                            fleet.replicas.value_or(HUGE_VAL) * fleet.cards};
  if (demand.minimizes_cost)
    costs.insert(costs.begin(), fleet.replicas ? fleet.per_year.total_cost() : HUGE_VAL);
  return costs;
}

std::int64_t least_requests(std::optional<double> percentile) {
  // Fewer than ten show nothing of a queue, and a percentile needs enough for one to lie past it.
  constexpr std::int64_t handful = 10;
  if (!percentile) return handful;
  return std::max<std::int64_t>(handful, std::llround(100 / std::max(1.0, 100 - *percentile)));
}

Provision provision(const Session& session, const Demand& demand,
                    std::optional<double> card_hour_price) {
  if (!session.plan.under_load()) {
    throw invalid_input(
        "this session was measured at a fixed batch size, so it does not show how many requests a "
        "server can take",
        "Measure under load: ecocompute measure --rate 1,2,4");
  }
  std::vector<Fleet> fleets;
  std::vector<Contender> contenders;
  std::vector<std::map<int, double>> watts(session.plan.arms.size());
  for (std::size_t arm = 0; arm < session.plan.arms.size(); ++arm) {
    const Fleet& fleet =
        fleets.emplace_back(size_fleet(session, arm, demand, card_hour_price, watts[arm]));
    Contender& contender = contenders.emplace_back(as_contender(session, session.results[arm]));
    // The fleet's own figures decide, and not those of a comparison at one level.
    contender.has_evidence = true;
    contender.cannot_run = fleet.ruled_out;
    contender.costs = fleet_costs(fleet, demand);
  }
  const auto surely_cheaper = [&](std::size_t arm, std::size_t other_arm) {
    const Fleet& first = fleets[arm];
    const Fleet& other = fleets[other_arm];
    // Cards are counted, where energy is measured with an error.
    if (demand.minimizes_cost && first.per_year.card_cost < other.per_year.card_cost) return true;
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
