#include "advice/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <ranges>
#include <set>

#include "advice/gate.hpp"
#include "advice/likeliest_engine.hpp"
#include "advice/physics_answer.hpp"
#include "evidence/quality_loss.hpp"

namespace ecocompute {
namespace {

/// The shares of its rated power that a card is tried at. Below them the speed falls steeply.
constexpr std::array kTriedSharesOfRatedPower{0.8, 0.7, 0.6};
/// A card that is rated below this has little room under its limit, unless its range is known.
constexpr double kLeastRatedWattsToLower = 150;
/// How low a card is taken to go if its range is not known, as a share of its rated power.
constexpr double kSurelySettableShare = 0.65;
/// A smaller saving is within what the model of power limits gets wrong, in percent.
constexpr double kLeastSavingByLimit = 5;

/// The joules of a token, at the wall if the host's power is given. Of a device whose power is
/// unknown it is the joules for each watt that the baseline draws, which orders formats alike.
std::optional<double> energy_to_rank_by(const Advice& advice) {
  const auto joules =
      advice.wall ? advice.wall->joules_per_token : advice.quantized.joules_per_token;
  if (joules) return joules->value();
  const auto change = advice.is_baseline() ? 0 : advice.delta_percent;
  if (!change || !advice.baseline.tokens_per_s) return std::nullopt;
  return as_ratio(*change) / *advice.baseline.tokens_per_s;
}

bool has_joules(const Advice& advice) { return advice.quantized.joules_per_token.has_value(); }

void carry_over_objections(const Ranking& ranking, std::vector<Contender>& contenders) {
  for (std::size_t at = 0; at < ranking.size(); ++at)
    contenders[at].objection = objection_to_picking(ranking[at]);
  for (const Advice& doubted : ranking) {
    if (!objection_to_picking(doubted)) continue;
    for (std::size_t at = 0; at < ranking.size(); ++at) {
      const Advice& other = ranking[at];
      if (other.basis == Basis::predicted && other.question.engine == doubted.question.engine)
        share_objection(as_contender(doubted), contenders[at]);
    }
  }
}

std::vector<Contender> ranking_contenders(Ranking& ranking) {
  const bool by_joules = std::ranges::any_of(ranking, has_joules);
  std::vector<Contender> contenders;
  for (const Advice& advice : ranking) {
    Contender& contender = contenders.emplace_back(as_contender(advice));
    const auto energy = has_joules(advice) == by_joules ? energy_to_rank_by(advice) : std::nullopt;
    // Of what does not fit, the nearest to fitting comes first.
    const bool too_large = advice.decision.obstacle == Obstacle::does_not_fit;
    contender.costs = {too_large ? advice.memory.needs_gb() : energy.value_or(HUGE_VAL)};
    contender.has_evidence &= energy.has_value();
  }
  const QualityLimits limits = quality_limits(ranking.front().question);
  carry_over_measured_faults(contenders, limits);
  for (std::size_t at = 0; at < ranking.size(); ++at) {
    if (!contenders[at].finer_format_that_failed.empty())
      ranking[at].decision = decide(contenders[at], limits);
  }
  carry_over_objections(ranking, contenders);
  return contenders;
}

/// The positions of one engine's entries, as if they were a ranking of their own.
std::vector<std::size_t> order_within(const Engine& engine, const Ranking& ranking,
                                      const std::vector<Contender>& all) {
  std::vector<std::size_t> positions;
  std::vector<Contender> contenders;
  for (std::size_t at = 0; at < ranking.size(); ++at) {
    if (ranking[at].question.engine != engine) continue;
    positions.push_back(at);
    contenders.push_back(all[at]);
  }
  std::vector<std::size_t> order =
      order_by_merit(contenders, quality_limits(ranking.front().question), PickAim::likely_saving);
  for (std::size_t& at : order) at = positions[at];
  return order;
}

/// `better` holds the formats that lose less than the pick, with the least loss first. The step up
/// is the cheapest of those that run, or else the nearest of those that do not.
std::optional<NextBetter> find_next_better(const Advice& picked,
                                           const std::vector<const Advice*>& better) {
  const Advice* next = nullptr;
  const auto price = [](const Advice* entry) {
    const Obstacle obstacle = entry->decision.obstacle;
    return std::pair(obstacle, entry->runs() ? energy_to_rank_by(*entry).value_or(HUGE_VAL)
                                             : entry->memory.needs_gb());
  };
  for (const Advice* entry : better) {
    const Obstacle obstacle = entry->decision.obstacle;
    if (obstacle > Obstacle::offloaded && obstacle != Obstacle::does_not_fit) continue;
    if (next == nullptr || price(entry) < price(next)) next = entry;
  }
  if (next == nullptr) return std::nullopt;
  return NextBetter{.precision = next->question.precision,
                    .engine = next->question.engine,
                    .energy_percent = next->runs() ? energy_against(*next, picked) : std::nullopt,
                    .memory = next->memory};
}

std::set<double> lower_limits_to_try(const Question& question) {
  const Card& card = question.card;
  if (question.power_limit_w || card.name.empty() || !card.power_limit_is_settable ||
      !card.rated_watts || (!card.lowest_limit_w && *card.rated_watts < kLeastRatedWattsToLower))
    return {};
  std::set<double> limits;
  for (const double share : kTriedSharesOfRatedPower) {
    const double watts = 10 * std::ceil(*card.rated_watts * share / 10);
    if (watts >= card.lowest_limit_w.value_or(*card.rated_watts * kSurelySettableShare))
      limits.insert(watts);
  }
  return limits;
}

/// Physics gives both sides of the comparison, since the pick's own figures may be measured ones.
std::optional<LowerPowerLimit> find_lower_limit(const Advice& picked, const Advice* next_down,
                                                const physics::FittedPhysics& fitted_physics) {
  Question question = picked.question;
  const std::set<double> limits = lower_limits_to_try(question);
  if (limits.empty() || !has_joules(picked)) return std::nullopt;
  const auto usual = fitted_physics.estimate(question, question.precision, picked.stack_id);
  if (!usual) return std::nullopt;
  const auto joules = [&](const physics::Estimate& estimate) {
    return estimate.joules + (estimate.seconds * question.host_watts.value_or(0));
  };
  double to_beat = -kLeastSavingByLimit;
  if (next_down != nullptr)
    to_beat = std::min(to_beat, energy_against(*next_down, picked).value_or(0));
  std::optional<LowerPowerLimit> best;
  for (const double watts : limits) {
    question.power_limit_w = watts;
    const auto lower = fitted_physics.estimate(question, question.precision, picked.stack_id);
    if (!lower || lower->saturated) continue;
    const double change = percent_change(joules(*lower) / joules(*usual));
    if (change >= to_beat) continue;
    to_beat = change;
    best = {watts, change, percent_change(usual->step_seconds / lower->step_seconds),
            next_down != nullptr ? next_down->question.precision : Precision()};
  }
  return best;
}

/// Sets the pick beside its neighbours in quality. The pick is the first entry.
void add_alternatives(Ranking& ranking, const physics::FittedPhysics& fitted_physics) {
  Advice& advice = ranking.front();
  const std::vector<std::size_t> by_loss = order_by_loss(ranking_contenders(ranking));
  const auto place = std::ranges::find(by_loss, 0U);
  std::vector<const Advice*> better;
  for (const std::size_t at : std::ranges::subrange(by_loss.begin(), place))
    better.push_back(&ranking[at]);
  const auto& typical = advice.typical_quality_loss;
  if (typical && typical->perplexity_percent >= kNegligibleLossPercent)
    advice.next_better = find_next_better(advice, better);

  const auto next_down = std::find_if(place + 1, by_loss.end(), [&](std::size_t at) {
    const Advice& entry = ranking[at];
    return entry.question.engine == advice.question.engine && entry.runs() &&
           entry.memory.weights_gb < advice.memory.weights_gb;
  });
  advice.lower_power_limit = find_lower_limit(
      advice, next_down != by_loss.end() ? &ranking[*next_down] : nullptr, fitted_physics);
}

/// How good an answer a contest gives. The least is the best.
int contest_standing(const Ranking& contest) {
  if (has_pick_that_fits(contest)) return 0;
  if (contest.front().pick) return 1;
  return contest.front().decision.obstacle < Obstacle::no_evidence ? 2 : 3;
}

Note other_engine_note(const Advice& passed_over, const Advice& taken) {
  const Obstacle obstacle = passed_over.decision.obstacle;
  const bool lacks_room = obstacle == Obstacle::offloaded || obstacle == Obstacle::does_not_fit;
  return essential_note(fmt::format("This is for {}, because {} in {}.",
                                    proper_name(taken.question.engine),
                                    lacks_room ? "no usable format fits" : "no format is usable",
                                    proper_name(passed_over.question.engine)));
}

}  // namespace

void carry_over_measured_faults(std::span<Contender> contenders, const QualityLimits& limits) {
  for (const Contender& measured : contenders) {
    if (!measured.perplexity_delta_percent && !measured.divergence) continue;
    Contender alone = measured;
    alone.typical_loss = {};
    if (!measured.typical_loss.perplexity_percent || !decide(alone, limits).quality_fault ||
        !decide(measured, limits).quality_fault)
      continue;
    for (Contender& cruder : contenders) {
      if (cruder.perplexity_delta_percent || cruder.divergence ||
          cruder.precision.family != measured.precision.family ||
          cruder.typical_loss.perplexity_percent < measured.typical_loss.perplexity_percent ||
          decide(cruder, limits).quality_fault)
        continue;
      cruder.finer_format_that_failed = measured.precision.name;
    }
  }
}

void share_objection(const Contender& doubted, Contender& predicted) {
  const auto& change = predicted.card.percent;
  if (predicted.objection || predicted.precision.family != doubted.precision.family || !change ||
      !doubted.card.percent)
    return;
  if (as_ratio(*change) > as_ratio(*doubted.card.percent) * as_ratio(-kNearlyLeastPercent))
    predicted.objection = doubted.objection;
}

void make_baseline_entry(Advice& advice) {
  advice.question.baseline = advice.question.precision;
  advice.delta_percent.reset();
  advice.confidence_interval.reset();
  advice.reason.clear();
  advice.baseline = advice.quantized;
  conclude(advice);
}

Advice baseline_entry(const Advice& advice) {
  Advice entry{.question = advice.question,
               .basis = advice.basis,
               .quantized = advice.baseline,
               .memory = advice.baseline_memory,
               .baseline_memory = advice.baseline_memory};
  Question& question = entry.question;
  question.precision = question.baseline;
  entry.typical_quality_loss = typical_quality_loss(question.precision, question.model);
  entry.saturated = advice.baseline_is_saturated;
  make_baseline_entry(entry);
  return entry;
}

void choose_pick(Ranking& ranking) {
  if (ranking.empty()) return;
  const QualityLimits limits = quality_limits(ranking.front().question);
  const std::vector<Contender> contenders = ranking_contenders(ranking);
  constexpr PickAim aim = PickAim::likely_saving;
  const std::vector<std::size_t> overall = order_by_merit(contenders, limits, aim);
  const std::size_t first = overall.front();
  ranking[first].pick = !pick(contenders, limits, aim, [](auto, auto) { return true; }).empty();

  std::vector<std::size_t> order{first};
  std::vector<Engine> placed;
  for (const std::size_t leader : overall) {
    const Engine& engine = ranking[leader].question.engine;
    if (std::ranges::find(placed, engine) != placed.end()) continue;
    placed.push_back(engine);
    for (const std::size_t at : order_within(engine, ranking, contenders)) {
      if (at != first) order.push_back(at);
    }
  }
  Ranking sorted;
  sorted.reserve(ranking.size());
  for (const std::size_t at : order) sorted.push_back(std::move(ranking[at]));
  ranking = std::move(sorted);
}

bool has_pick_that_fits(const Ranking& ranking) {
  return !ranking.empty() && ranking.front().pick && ranking.front().decision.is_usable();
}

Ranking join_contests(std::vector<Ranking> contests, const physics::FittedPhysics& fitted_physics) {
  std::erase_if(contests, [](const Ranking& contest) { return contest.empty(); });
  if (contests.empty()) return {};
  const auto leader = std::ranges::min_element(contests, {}, contest_standing);
  Ranking ranking = std::move(*leader);
  if (ranking.front().pick) {
    add_alternatives(ranking, fitted_physics);
    if (leader != contests.begin())
      ranking.front().notes.push_back(other_engine_note(contests.front().front(), ranking.front()));
  }
  contests.erase(leader);
  for (Ranking& contest : contests) {
    contest.front().pick = false;
    std::ranges::move(contest, std::back_inserter(ranking));
  }
  return ranking;
}

std::optional<Advice> pick_in_place_of_baseline(const Advice& advice, const Advisor& advisor) {
  if (advice.cannot_run || advice.basis == Basis::none || advice.baseline_runs())
    return std::nullopt;
  Question question = advice.question;
  question.precision = {};
  // Such a model has no other type to rank.
  if (is_fixed_in_mxfp4(question, question.engine)) question.baseline = kFp16;
  Ranking ranking = advisor.rank(question);
  if (ranking.empty() || !ranking.front().pick) return std::nullopt;
  return std::move(ranking.front());
}

std::optional<double> energy_against(const Advice& entry, const Advice& reference) {
  const auto own = energy_to_rank_by(entry);
  const auto other = energy_to_rank_by(reference);
  if (!own || !other || has_joules(entry) != has_joules(reference)) return std::nullopt;
  return percent_change(*own / *other);
}

}  // namespace ecocompute
