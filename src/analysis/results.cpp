#include "analysis/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "analysis/answer_results.hpp"
#include "analysis/arm_differences.hpp"
#include "analysis/decision.hpp"
#include "analysis/disturbances.hpp"
#include "analysis/intervals.hpp"
#include "analysis/load_results.hpp"
#include "analysis/prompt_cost.hpp"
#include "analysis/quality.hpp"
#include "analysis/session_conditions.hpp"
#include "analysis/statistics.hpp"

namespace ecocompute {
namespace {

constexpr int kAllRepeats = std::numeric_limits<int>::max();

/// An arm beside another, over the repeats in which both have a cost.
struct Pairs {
  std::vector<double> seconds, other_seconds, joules, other_joules, time_ratios, energy_ratios;
  /// What the choice of prompts adds to an interval; see prompts_reach.
  std::optional<LogReach> prompts_reach = LogReach();

  void add(const TokenCost& own, const TokenCost& other) {
    seconds.push_back(own.seconds);
    other_seconds.push_back(other.seconds);
    time_ratios.push_back(own.seconds / other.seconds);
    if (!own.joules || !other.joules) return;
    joules.push_back(own.joules->value());
    other_joules.push_back(other.joules->value());
    energy_ratios.push_back(*own.joules / *other.joules);
  }

  /// What --until-ci narrows: energy, or time where there is no sensor.
  const std::vector<double>& deciding_ratios() const {
    return energy_ratios.empty() ? time_ratios : energy_ratios;
  }

  /// The same pairs with the host's energy added to both sides, if its power is known.
  Pairs at_wall(std::optional<double> host_watts) const {
    Pairs wall = *this;
    for (std::size_t i = 0; host_watts && i < joules.size(); ++i) {
      wall.joules[i] = with_host(Joules(joules[i]), seconds[i], *host_watts).value();
      wall.other_joules[i] =
          with_host(Joules(other_joules[i]), other_seconds[i], *host_watts).value();
      wall.energy_ratios[i] = wall.joules[i] / wall.other_joules[i];
    }
    return wall;
  }
};

/// The cost of a token, from one arm's successful runs in one repeat.
std::optional<TokenCost> token_cost_from_runs(const std::vector<const Run*>& runs,
                                              const Plan& plan) {
  // Under load, a window may pass with no token.
  if (runs.size() != plan.output_lengths().size() || runs[0]->figures->tokens == 0)
    return std::nullopt;
  std::vector<double> tokens, seconds, joules;
  for (const Run* run : runs) {
    const RunFigures& figures = *run->figures;
    const double planned = planned_share(plan, *run);
    tokens.push_back(planned * static_cast<double>(figures.tokens));
    seconds.push_back(planned * figures.seconds);
    if (figures.joules) joules.push_back(planned * figures.joules->value());
  }
  const auto per_token = [&](const std::vector<double>& totals) {
    return tokens.size() == 1 ? totals[0] / tokens[0] : slope(tokens, totals).value_or(0);
  };
  TokenCost cost{.seconds = per_token(seconds)};
  if (joules.size() == tokens.size()) cost.joules = Joules(per_token(joules));
  if (!(cost.seconds > 0) || (cost.joules && !(cost.joules->value() > 0))) return std::nullopt;
  return cost;
}

/// The arm's cost in each repeat from `first` to `last`, found in one pass over the runs.
std::map<int, TokenCost> costs_by_repeat(const Session& session, const std::string& arm, int first,
                                         int last) {
  std::map<int, std::vector<const Run*>> runs;
  for (const Run& run : session.runs) {
    if (run.repeat >= first && run.repeat <= last && run.arm == arm && run.figures &&
        !run.prompt_length) {
      runs[run.repeat].push_back(&run);
    }
  }
  std::map<int, TokenCost> costs;
  for (const auto& [repeat, its_runs] : runs) {
    if (const auto cost = token_cost_from_runs(its_runs, session.plan)) costs[repeat] = *cost;
  }
  return costs;
}

Pairs pair_up(const Session& session, const std::string& arm, const std::string& other,
              int through_repeat = kAllRepeats) {
  const auto bases = costs_by_repeat(session, other, 1, through_repeat);
  Pairs pairs;
  for (const auto& [repeat, cost] : costs_by_repeat(session, arm, 1, through_repeat)) {
    if (bases.contains(repeat)) pairs.add(cost, bases.at(repeat));
  }
  return pairs;
}

/// The costs that decide: those of an answer with --prompts, and otherwise those of a token.
Pairs deciding_pairs(const Session& session, const std::string& arm, const std::string& other,
                     int through_repeat = kAllRepeats) {
  if (!session.prompts) return pair_up(session, arm, other, through_repeat);
  const auto answer_cost = [&](const Run* run) {
    const double count = answers_in_window(session.plan, *run);
    const auto& joules = run->figures->joules;
    return TokenCost{run->figures->seconds / count,
                     joules ? std::optional(*joules / count) : std::nullopt};
  };
  const std::vector<AnsweredPair> runs = answered_pairs(session, arm, other, through_repeat);
  Pairs pairs{.prompts_reach = prompts_reach(runs)};
  for (const AnsweredPair& pair : runs) pairs.add(answer_cost(pair.own), answer_cost(pair.other));
  return pairs;
}

std::optional<int> pilot_size(const Session& session, const std::string& arm) {
  if (!session.plan.until_ci) return std::nullopt;
  const Pairs pilot = pair_up(session, arm, session.plan.baseline().label, kPilotRepeats);
  return static_cast<int>(pilot.seconds.size());
}

std::optional<std::string> doubt_about(const Session& session, const std::string& arm) {
  for (const Run& run : session.runs) {
    if (run.doubt && (run.arm == arm || run.arm == session.plan.baseline().label)) return run.doubt;
  }
  return unequal_prompts(session, arm);
}

/// The pilot's spread speaks for the later repeats only while they resemble it. Else the wider
/// interval stands, so that no disturbance can narrow one.
RatioEstimate checked_estimate(const std::vector<double>& ratios, std::optional<int> pilot,
                               bool disturbed) {
  const RatioEstimate staged = estimate_ratio(ratios, pilot);
  if (!pilot || !staged.interval) return staged;
  const RatioEstimate whole = estimate_ratio(ratios);
  const auto reach = [](const RatioEstimate& each) {
    return std::log(each.interval->high / each.ratio);
  };
  return reach(whole) > (disturbed ? 1 : 2.5) * reach(staged) ? whole : staged;
}

/// The mean over an arm's runs: a swing can repeat from run to run, so it does not average out.
double mean_swing_percent(const Session& session, const std::string& arm) {
  std::vector<double> errors;
  for (const Run& run : session.runs) {
    if (run.arm == arm && run.ok() && !run.prompt_length)
      errors.push_back(run.figures->swing_error_percent.value_or(0));
  }
  return mean(errors);
}

/// A disturbance only adds to a cost, so each arm's lowest is the nearest to the truth.
std::optional<std::string> doubt_from_best_runs(const Measurement& result,
                                                const std::vector<double>& own,
                                                const std::vector<double>& other, double ratio) {
  if (!result.disturbed || (std::ranges::min(own) < std::ranges::min(other)) == (ratio < 1))
    return std::nullopt;
  return "its runs were disturbed, and the least disturbed of them show the opposite result";
}

/// Why the sign of an interval that excludes zero may be wrong all the same. `metered_share` is the
/// part of the energy that the sensor read.
std::optional<std::string> doubt_about_sign(const Session& session, const Pairs& pairs,
                                            const Measurement& result, const RatioEstimate& energy,
                                            double metered_share) {
  if (verdict_of(percent_interval(energy.interval)) == EnergyVerdict::uncertain)
    return std::nullopt;
  const double swing_percent =
      metered_share * std::hypot(mean_swing_percent(session, result.arm),
                                 mean_swing_percent(session, session.plan.baseline().label));
  if (100 * std::abs(std::log(energy.ratio)) < swing_percent) {
    return fmt::format(
        "power swung enough to move the result by {:.0f}%; raise --{} for longer runs",
        swing_percent, session.plan.under_load() ? "duration" : "iterations");
  }
  return doubt_from_best_runs(result, pairs.joules, pairs.other_joules, energy.ratio);
}

/// The figures that an arm has by itself, over the repeats in which the baseline succeeded too.
void add_own_figures(const Session& session, const Pairs& pairs, Measurement& result) {
  result.n = static_cast<int>(pairs.seconds.size());
  if (const auto& quality = session.arm_facts(result.arm).quality)
    result.perplexity = compute_perplexity(*quality);
  if (const auto answers = summarize_answers(session, result.arm)) result.answers.edit() = *answers;
  if (result.n == 0) return;

  result.prompt.edit() = prompt_cost(session, result.arm);
  result.prompt.drop_if_empty();
  result.tokens_per_s = 1 / geometric_mean(pairs.seconds);
  if (pairs.joules.empty()) return;
  result.joules_per_token = Joules(geometric_mean(pairs.joules));
  result.watts = result.joules_per_token->value() * *result.tokens_per_s;
  if (const auto& host_watts = session.plan.host_watts)
    result.wall.edit().joules_per_token = Joules(geometric_mean(pairs.at_wall(host_watts).joules));
}

/// An arm's ratios of time and of energy to the baseline's.
struct CostRatios {
  CostRatios(const Session& session, const Pairs& pairs, const Measurement& result) {
    const auto pilot = pilot_size(session, result.arm);
    const auto estimate = [&](const std::vector<double>& ratios) {
      return widened(checked_estimate(ratios, pilot, result.disturbed), pairs.prompts_reach);
    };
    time = estimate(pairs.time_ratios);
    if (!pairs.energy_ratios.empty()) energy = estimate(pairs.energy_ratios);
  }

  /// Sets the change in energy of a Comparison, Answers or WallFigures.
  void state_energy_in(auto& figures) const {
    if (!energy) return;
    figures.delta_percent = percent_change(energy->ratio);
    figures.confidence_interval = percent_interval(energy->interval);
  }

  RatioEstimate time;
  std::optional<RatioEstimate> energy;
};

/// Adds what the host does to the deciding change, and returns why its sign may be wrong, if it
/// may.
std::optional<std::string> judge_change(const Session& session, const Pairs& pairs,
                                        const CostRatios& ratios, Measurement& result) {
  const RatioEstimate& time = ratios.time;
  if (!ratios.energy) {
    if (verdict_of(percent_interval(time.interval)) == EnergyVerdict::uncertain)
      return std::nullopt;
    return doubt_from_best_runs(result, pairs.seconds, pairs.other_seconds, time.ratio);
  }
  const RatioEstimate& energy = *ratios.energy;
  const double baseline_watts = *result.watts / (energy.ratio / time.ratio);
  // Arrivals at a set rate keep the host on for as long with either arm.
  if (const auto host_watts = break_even_host_watts(baseline_watts, energy.ratio, time.ratio);
      host_watts && !result.conditions.rate) {
    result.comparison.timing.edit().break_even_host_watts = host_watts;
  }
  auto doubt = doubt_about_sign(session, pairs, result, energy, 1);
  if (!result.wall) return doubt;

  const Pairs wall = pairs.at_wall(session.plan.host_watts);
  const CostRatios at_wall(session, wall, result);
  at_wall.state_energy_in(result.wall.edit());
  if (doubt) return doubt;
  return doubt_about_sign(session, wall, result, at_wall.energy.value(),
                          *result.joules_per_token / result.wall->joules_per_token);
}

/// Adds the changes against the baseline, and returns why their sign may be wrong, if it may.
std::optional<std::string> add_changes(const Session& session, const Pairs& pairs,
                                       Measurement& result) {
  const CostRatios per_token(session, pairs, result);
  if (load_level(result).is_fixed_batch())
    result.comparison.timing.edit() = {per_token.time.ratio, per_token.time.interval};
  per_token.state_energy_in(result.comparison);
  if (!result.answers) return judge_change(session, pairs, per_token, result);

  const Pairs answered = deciding_pairs(session, result.arm, session.plan.baseline().label);
  const CostRatios per_answer(session, answered, result);
  Answers& answers = result.answers.edit();
  answers.time_ratio = per_answer.time.ratio;
  answers.time_ratio_interval = per_answer.time.interval;
  per_answer.state_energy_in(answers);
  return judge_change(session, answered, per_answer, result);
}

Measurement paired_result(const Session& one_level, const Arm& arm,
                          const std::vector<Doubt>& disturbances) {
  const std::string& baseline = one_level.plan.baseline().label;
  const Pairs pairs = pair_up(one_level, arm.label, baseline);
  Measurement result = blank_result(one_level, arm);
  result.disturbed = std::ranges::any_of(disturbances, [&](const Doubt& each) {
    return each.arm.empty() || each.arm == arm.label || each.arm == baseline;
  });
  add_own_figures(one_level, pairs, result);
  std::optional<std::string> sign_doubt;
  if (arm.label != baseline) {
    result.comparison.differs_in = difference_keys(one_level, arm.label);
    compare_quality(one_level, arm.label, result.comparison);
    if (result.n > 0) sign_doubt = add_changes(one_level, pairs, result);
  }
  // Under load it is the requests that tell whether a window can be trusted.
  if (load_level(result).is_fixed_batch()) {
    withhold_verdict(result, doubt_about(one_level, arm.label));
    withhold_verdict(result, sign_doubt);
  } else {
    add_serving(one_level, result);
  }
  return result;
}

std::vector<Measurement> level_results(const Session& one_level) {
  const std::vector<Doubt> disturbances = find_disturbances(one_level);
  std::vector<Measurement> results;
  for (const Arm& arm : one_level.plan.arms) {
    Measurement& result = results.emplace_back(paired_result(one_level, arm, disturbances));
    if (result.serving && results.size() > 1) judge_pair(one_level, results.front(), result);
  }
  relate_to_baseline(results);
  return results;
}

int repeats_after_pilot(const Session& session) {
  const Plan& plan = session.plan;
  int wanted = kPilotRepeats;
  for (const Arm& arm : plan.arms) {
    const Pairs pilot = deciding_pairs(session, arm.label, plan.baseline().label, kPilotRepeats);
    // A saturated level has no interval to narrow.
    const bool saturated = std::ranges::any_of(session.runs, [&](const Run& run) {
      return run.repeat <= kPilotRepeats && run.traffic && run.traffic->saturated &&
             (run.arm == arm.label || run.arm == plan.baseline().label);
    });
    if (saturated || pilot.deciding_ratios().size() < 2) continue;
    wanted =
        std::max(wanted, repeats_needed(pilot.deciding_ratios(), *plan.until_ci, plan.max_repeats,
                                        pilot.prompts_reach.value_or(LogReach()).half_width()));
  }
  return wanted;
}

}  // namespace

Session at_level(const Session& session, const LoadLevel& level) {
  Session one{.id = session.id,
              .started_utc = session.started_utc,
              .finished_utc = session.finished_utc,
              .plan = session.plan,
              .sensor = session.sensor,
              .stack = session.stack,
              .arms = session.arms,
              .workload = session.workload,
              .prompts = session.prompts};
  std::erase_if(one.plan.rates, [&](double rate) { return rate != level.rate; });
  std::erase_if(one.plan.concurrencies, [&](int count) { return count != level.concurrency; });
  std::ranges::copy_if(session.runs, std::back_inserter(one.runs),
                       [&](const Run& run) { return run.level.value_or(LoadLevel()) == level; });
  return one;
}

std::optional<TokenCost> token_cost(const Session& session, const std::string& arm, int repeat) {
  const auto costs = costs_by_repeat(session, arm, repeat, repeat);
  return costs.empty() ? std::nullopt : std::optional(costs.at(repeat));
}

std::map<int, TokenCost> token_costs(const Session& session, const std::string& arm) {
  return costs_by_repeat(session, arm, 1, kAllRepeats);
}

std::set<int> whole_repeats(const Session& session) {
  const Plan& plan = session.plan;
  std::map<int, std::size_t> good_runs;
  for (const Run& run : session.runs) good_runs[run.repeat] += run.ok() ? 1 : 0;
  std::set<int> whole;
  const std::size_t wanted = plan.arms.size() * plan.runs_per_arm();
  for (const auto& [repeat, count] : good_runs) {
    if (count == wanted) whole.insert(repeat);
  }
  if (plan.under_load()) return whole;
  for (const Arm& arm : plan.arms) {
    const auto costs = costs_by_repeat(session, arm.label, 1, kAllRepeats);
    std::erase_if(whole, [&](int repeat) { return !costs.contains(repeat); });
  }
  return whole;
}

int repeats_wanted(const Session& session) {
  const Plan& plan = session.plan;
  if (!plan.until_ci) return plan.repeats;
  int wanted = kPilotRepeats;
  const auto pilot_runs = std::ranges::count_if(
      session.runs, [](const Run& run) { return run.repeat <= kPilotRepeats; });
  if (std::cmp_less(pilot_runs, kPilotRepeats * plan.arms.size() * plan.runs_per_arm())) {
    return wanted;
  }
  const std::vector<LoadLevel> levels = plan.levels();
  if (levels.size() == 1) return repeats_after_pilot(session);
  for (const LoadLevel& level : levels) {
    wanted = std::max(wanted, repeats_after_pilot(at_level(session, level)));
  }
  return wanted;
}

bool clearly_uses_less_energy(const Session& session, const std::string& arm,
                              const std::string& other) {
  const Pairs pairs = deciding_pairs(session, arm, other).at_wall(session.plan.host_watts);
  if (pairs.energy_ratios.empty()) return false;
  const auto interval = widened(estimate_ratio(pairs.energy_ratios), pairs.prompts_reach).interval;
  return interval && interval->high < 1;
}

void withhold_verdict(Measurement& result, const std::optional<std::string>& reason) {
  if (!reason || result.is_withheld()) return;
  result.add_flag(kWithheld);
  result.withheld = *reason;
}

void relate_to_baseline(std::span<Measurement> level) {
  const Measurement& baseline = level.front();
  for (Measurement& result : level.subspan(1)) {
    Comparison& comparison = result.comparison;
    comparison.baseline = baseline.conditions.precision;
    if (!result.is_saturated() && !baseline.is_saturated()) {
      comparison.baseline_tokens_per_s = baseline.tokens_per_s;
      continue;
    }
    comparison.delta_percent.reset();
    comparison.confidence_interval.reset();
    comparison.timing = {};
    if (result.wall) result.wall.edit() = {result.wall->joules_per_token};
  }
}

Measurement with_stated_comparison(const Session& session, Measurement result) {
  if (!session.is_baseline(result)) return result;
  Comparison& comparison = result.comparison;
  comparison.baseline = result.conditions.precision;
  if (result.perplexity) comparison.perplexity_delta_percent = 0;
  if (result.tokens_per_s && !result.serving) comparison.timing.edit().time_ratio = 1;
  if (result.joules_per_token && !result.is_saturated()) comparison.delta_percent = 0;
  if (result.wall) result.wall.edit().delta_percent = 0;
  if (result.prompt->joules_per_token) result.prompt.edit().delta_percent = 0;
  if (result.answers->joules_per_answer) result.answers.edit().delta_percent = 0;
  return result;
}

void compute_results(Session& session) {
  session.results.clear();
  for (const LoadLevel& level : session.plan.levels())
    std::ranges::move(level_results(at_level(session, level)), std::back_inserter(session.results));
  session.best = best_arms(session);
  find_capacities(session);
}

}  // namespace ecocompute
