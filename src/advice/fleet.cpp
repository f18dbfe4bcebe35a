#include "advice/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>
#include <utility>

#include "advice/fleet_hint.hpp"
#include "advice/gate.hpp"
#include "advice/measure_command.hpp"
#include "advice/ranking.hpp"
#include "advice/replica.hpp"
#include "advice/search.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

/// Most machines hold no more, and the links between machines are not modelled.
constexpr int kCardsInOneMachine = 8;
/// A request rate that leaves a replica as good as idle.
constexpr double kIdleRate = 1e-6;

/// A fleet while it is being searched.
struct TriedFleet {
  ModelledFleet modelled;
  Contender contender;
  std::optional<ReplicaModel> replica;
};

using TriedFleets = std::vector<TriedFleet>;

double rounded_up_to_three_digits(double value) {
  const double scale = std::pow(10, 2 - std::floor(std::log10(value)));
  return std::ceil((value * scale) - 1e-9) / scale;
}

/// Rounds up with a margin, so that a figure that is shown can be given back as a limit.
double shown_ms(double ms, std::optional<double> limit) {
  const double shown = rounded_up_to_three_digits(1.001 * ms);
  return limit >= ms ? std::min(shown, *limit) : shown;
}

/// The mean power of one replica's cards, and its interval as multiples of that.
std::optional<std::pair<double, Interval>> replica_watts(const TriedFleet& tried,
                                                         const Advisor& advisor) {
  const Advice& advice = tried.modelled.advice;
  const auto& joules = advice.quantized.joules_per_token;
  if (!joules) return std::nullopt;
  const Interval interval =
      advice.joules_per_token_interval.value_or(Interval{joules->value(), joules->value()});
  Question question = advice.question;
  const double rate = question.rate.value();
  double watts = joules->value() * rate * question.tokens;
  if (tried.replica->is_short_of_slots && tried.replica->speed.slots() == 1) {
    // A question cannot cap a rate's batch at 1, but such a replica is either idle or at batch 1.
    const auto watts_at = [&](std::optional<double> asked) {
      question.rate = asked;
      question.batch_size = 1;
      return advisor.estimate(question).quantized.watts().value_or(watts);
    };
    watts = std::lerp(watts_at(kIdleRate), watts_at({}), rate / tried.replica->speed.throughput());
  }
  return std::pair(watts,
                   Interval{interval.low / joules->value(), interval.high / joules->value()});
}

void add_year(TriedFleet& tried, const Demand& demand, const Advisor& advisor) {
  Fleet& fleet = tried.modelled.fleet;
  if (const auto power = replica_watts(tried, advisor)) {
    const auto kwh_at = [&](double factor) {
      fleet.watts = (factor * power->first) + demand.host_watts.value_or(0);
      return per_year(fleet, demand).kwh.value();
    };
    tried.modelled.kwh_interval = {kwh_at(power->second.low), kwh_at(power->second.high)};
    fleet.watts = power->first + demand.host_watts.value_or(0);
  }
  fleet.per_year = per_year(fleet, demand);
}

std::optional<std::string> why_ruled_out(const TriedFleet& tried, const LatencyLimits& limits) {
  const Contender& contender = tried.contender;
  const Advice& advice = tried.modelled.advice;
  const Decision decision = decide(contender, quality_limits(advice.question));
  switch (decision.obstacle) {
    case Obstacle::cannot_run:
      return contender.cannot_run;
    case Obstacle::no_evidence:
      return fmt::format("nothing is known of it in {} on this card", advice.question.engine);
    case Obstacle::does_not_fit:
      return fmt::format(
          "it does not fit, since it needs {:.0f} GB for its weights, one request's "
          "KV cache and the runtime",
          std::ceil(advice.memory.needs_gb()));
    case Obstacle::cannot_keep_up:
      return why_too_slow(physics::waits_at(tried.replica->speed, 0, limits.percentile), limits);
    case Obstacle::ruins_quality:
    case Obstacle::fails_quality_limit:
      return decision.quality_fault;
    case Obstacle::offloaded:
    case Obstacle::none:
      break;
  }
  return std::nullopt;
}

/// Sizes the fleet whose replicas `question` describes.
TriedFleet try_fleet(Question question, std::optional<double> hour_price, const FleetSearch& search,
                     const Advisor& advisor) {
  TriedFleet tried;
  Fleet& fleet = tried.modelled.fleet;
  fleet = {.arm = fmt::format("{} on {}", question.precision,
                              replica_cards_text(question.cards, question.card.name)),
           .gpu_model = question.card.name,
           .engine = question.engine.name,
           .precision = question.precision.name,
           .cards = question.cards,
           .card_hour_price = hour_price};
  const LatencyLimits& limits = search.limits;
  question.rate = kIdleRate;
  // Whether it runs is asked for one request. How many more have room is the replica's to say.
  const int most_at_once = std::exchange(question.batch_size, 1);
  tried.modelled.advice = advisor.estimate(question);
  question.batch_size = most_at_once;
  tried.contender = without_energy_change(as_contender(tried.modelled.advice));
  tried.contender.name = fleet.arm;
  if (!tried.contender.cannot_run && tried.contender.has_evidence &&
      tried.modelled.advice.memory.runs()) {
    question.model = tried.modelled.advice.question.model;
    tried.replica = model_replica(question, advisor);
    tried.contender.has_evidence = tried.replica.has_value();
  }
  // What does not fit is nearest to fitting on the most cards.
  tried.contender.costs = {tried.modelled.advice.memory.needs_gb() / question.cards};
  if (tried.replica) {
    const physics::ReplicaSpeed& speed = tried.replica->speed;
    const auto capacity = capacity_within(speed, limits);
    if (capacity) share_demand(fleet, *capacity, search.demand);
    const physics::Waits waits =
        physics::waits_at(speed, fleet.rate_per_replica.value_or(0), limits.percentile);
    fleet.ttft_ms = shown_ms(waits.ttft_ms, limits.max_ttft_ms);
    fleet.tpot_ms = shown_ms(waits.tpot_ms, limits.max_tpot_ms);
    tried.modelled.slots = speed.slots();
    tried.contender.keeps_up = capacity.has_value();
    tried.contender.costs = {excess_latency(waits, limits)};
    if (capacity) {
      question.rate = fleet.rate_per_replica;
      if (tried.replica->is_short_of_slots) question.batch_size = speed.slots();
      tried.modelled.advice = advisor.estimate(question);
      tried.modelled.running = waits.running;
      add_year(tried, search.demand, advisor);
      tried.contender.costs = fleet_costs(fleet, search.demand);
    }
  }
  return tried;
}

std::vector<Contender> contenders_among(const TriedFleets& fleets) {
  std::vector<Contender> contenders;
  for (const TriedFleet& tried : fleets) contenders.push_back(tried.contender);
  return contenders;
}

/// Puts the fleets in their order of merit. Where none has a known energy, as on a device of
/// unknown power, their numbers of cards stand for it.
void sort_fleets(TriedFleets& fleets, PickAim aim) {
  std::vector<Contender> contenders = contenders_among(fleets);
  const auto has_watts = [](const TriedFleet& each) {
    return each.modelled.fleet.watts.has_value();
  };
  if (std::ranges::none_of(fleets, has_watts)) {
    for (Contender& contender : contenders) std::erase(contender.costs, HUGE_VAL);
  }
  const QualityLimits limits = quality_limits(fleets.front().modelled.advice.question);
  TriedFleets sorted;
  for (const std::size_t at : order_by_merit(contenders, limits, aim))
    sorted.push_back(std::move(fleets[at]));
  fleets = std::move(sorted);
}

/// The fleet of the question's format that has the best count of cards in a replica.
TriedFleet try_counts(Question question, const CardOption& option, const FleetSearch& search,
                      const Advisor& advisor) {
  if (option.count_is_fixed) return try_fleet(question, option.hour_price, search, advisor);
  TriedFleets fleets;
  const auto add = [&](int count) {
    question.cards = count;
    fleets.push_back(try_fleet(question, option.hour_price, search, advisor));
  };
  const auto last_fits = [&] { return fleets.back().modelled.advice.memory.fits != false; };
  if (question.engine.batches_continuously()) {
    // A server splits each layer, for which it wants a power of two.
    for (int count = 1; count <= kCardsInOneMachine; count *= 2) add(count);
    if (!last_fits()) add(2 * kCardsInOneMachine);
  } else {
    // Other engines use their cards in turn, so more cards give room and no speed.
    for (int count = 1; count <= kCardsInOneMachine; ++count) {
      add(count);
      const auto& replica = fleets.back().replica;
      if (last_fits() && !(replica && replica->is_short_of_slots)) break;
    }
  }
  sort_fleets(fleets, PickAim::least_cost);
  return std::move(fleets.front());
}

/// All the fleets of one kind of card, with its pick first.
TriedFleets try_option(const CardOption& option, const FleetSearch& search,
                       const Advisor& advisor) {
  Question question = option.question;
  question.rate = search.demand.requests_per_s;
  const std::vector<std::string> precisions =
      settle_formats(question, search.precisions, SearchedCards::any_number, advisor);
  TriedFleets fleets;
  for (const std::string& precision : precisions) {
    question.precision = precision;
    fleets.push_back(try_counts(question, option, search, advisor));
  }
  std::vector<Contender> contenders = contenders_among(fleets);
  carry_over_measured_faults(contenders, quality_limits(question));
  for (std::size_t at = 0; at < fleets.size(); ++at) {
    fleets[at].contender = std::move(contenders[at]);
    fleets[at].modelled.fleet.ruled_out = why_ruled_out(fleets[at], search.limits);
  }
  sort_fleets(fleets, PickAim::likely_saving);
  return fleets;
}

/// The best of the cards' picks comes first, and all the other fleets follow by their costs.
TriedFleets try_options(const FleetSearch& search, const Advisor& advisor) {
  TriedFleets picks;
  TriedFleets others;
  for (const CardOption& option : search.options) {
    for (TriedFleet& tried : try_option(option, search, advisor)) {
      const auto position = static_cast<std::size_t>(&option - search.options.data());
      (picks.size() == position ? picks : others).push_back(std::move(tried));
    }
  }
  sort_fleets(picks, PickAim::least_cost);
  std::move(picks.begin() + 1, picks.end(), std::back_inserter(others));
  if (!others.empty()) sort_fleets(others, PickAim::least_cost);
  others.insert(others.begin(), std::move(picks.front()));
  return others;
}

/// The other cards' best fleets whose costs the model cannot tell from that of the first. Formats
/// on one card share most of their error, and the pick has already weighed them.
std::vector<std::string> tied_fleets(const TriedFleets& fleets, const Demand& demand) {
  const ModelledFleet& best = fleets.front().modelled;
  std::vector<std::string> tied;
  std::set<std::string> cards{best.fleet.gpu_model};
  for (const TriedFleet& tried : fleets) {
    const ModelledFleet& other = tried.modelled;
    if (other.fleet.ruled_out || !cards.insert(other.fleet.gpu_model).second) continue;
    const double apart = tried.contender.costs[0] / fleets.front().contender.costs[0];
    const bool by_count = demand.minimizes_cost && best.fleet.card_hour_price;
    double margin = best.replicas_if_slow.value_or(HUGE_VAL) / *best.fleet.replicas;
    if (!by_count && best.kwh_interval) margin = best.kwh_interval->high / *best.fleet.per_year.kwh;
    if (apart <= margin) tied.push_back(other.fleet.arm);
  }
  return tied;
}

/// A window must be several times as long as a request, and hold enough of them.
double window_seconds(const Fleet& fleet, const Question& question, const LatencyLimits& limits) {
  const double request_s = (*fleet.ttft_ms + (question.tokens * *fleet.tpot_ms)) / 1000;
  const auto requests = static_cast<double>(
      least_requests(limits.are_set() ? std::optional(limits.percentile) : std::nullopt));
  return std::ceil(std::max(5 * request_s, requests / *question.rate));
}

void add_replica_measurement(FleetPlan& plan) {
  const ModelledFleet& best = plan.fleets.front();
  const LatencyLimits& limits = plan.search.limits;
  Question question = best.advice.question;
  // `measure` takes no lower rate. Rounding up keeps the replica's share within what is measured.
  question.rate = rounded_up_to_three_digits(std::max(1e-3, *question.rate));
  if (question.engine == kLlamaCpp) question.batch_size = *best.slots;
  plan.next_step = measure_step(question);
  plan.next_step->command += latency_flags(limits, window_seconds(best.fleet, question, limits));
}

/// The notes on the first fleet's card already say so if it is the one that covers more.
void note_other_scopes(FleetPlan& plan) {
  if (plan.fleets.front().advice.question.card.watts_cover_package) return;
  for (const CardOption& option : plan.search.options) {
    if (!option.question.card.watts_cover_package) continue;
    plan.notes.push_back(essential_note(
        fmt::format("The energy of the {} includes its CPU, and a graphics card's does not.",
                    option.question.card.name)));
  }
}

void note_best_fleet(FleetPlan& plan, const TriedFleets& fleets) {
  const ModelledFleet& best = plan.fleets.front();
  const Question& question = best.advice.question;
  std::vector<Note>& notes = plan.notes;
  // The runner-up has the least cost of all the others.
  if (fleets.size() > 1 && !plan.fleets[1].fleet.ruled_out) {
    if (auto note = cheaper_but_worse_note(fleets[0].contender, fleets[1].contender,
                                           plan.search.demand.minimizes_cost ? "money" : "energy"))
      notes.push_back(std::move(*note));
  }
  std::ranges::move(notes_on_choice(best.advice), std::back_inserter(notes));
  if (best.fleet.cards > kCardsInOneMachine) {
    notes.push_back(
        fmt::format("A replica of {} cards usually spans machines. The links between "
                    "them are slower than this prediction assumes.",
                    best.fleet.cards));
  }
  if (fleets.front().replica->is_short_of_slots) {
    notes.push_back(fmt::format(
        "The KV cache has room for only {} at once with a context of {} tokens, and more requests "
        "wait. A shorter {} or a smaller type in {} may save replicas.",
        *best.slots, best.advice.memory.context, question.spell_setting("context-length"),
        question.spell_setting("kv-cache")));
  } else if (question.engine.runs_gguf() && question.batch_size == 1) {
    notes.push_back(fmt::format(
        "By default {} runs {} at once. A higher {} may save replicas.", question.engine,
        *best.slots == 1 ? "one request" : fmt::format("{} requests", *best.slots),
        question.spell_setting("batch-size")));
  }
}

}  // namespace

Provision FleetPlan::provision() const {
  Provision answer{.demand = search.demand, .tied_with = tied_with};
  for (const ModelledFleet& modelled : fleets) answer.fleets.push_back(modelled.fleet);
  return answer;
}

FleetPlan plan_fleet(FleetSearch search, const Advisor& advisor) {
  FleetPlan plan;
  for (CardOption& option : search.options) {
    Card& card = option.question.card;
    const Card* typical = card.name.empty() && !card.memory_gb ? typical_card(card.arch) : nullptr;
    if (typical == nullptr) continue;
    plan.notes.push_back(typical_card_note(*typical, option.question));
    card = *typical;
  }
  TriedFleets fleets = try_options(search, advisor);
  plan.search = std::move(search);
  for (TriedFleet& tried : fleets) {
    if (tried.modelled.fleet.replicas) {
      const ReplicaModel& replica = *tried.replica;
      if (const auto capacity =
              capacity_within(replica.speed.slowed(replica.slow_factor), plan.search.limits))
        tried.modelled.replicas_if_slow =
            replicas_for(plan.search.demand.requests_per_s, *capacity);
    }
    plan.fleets.push_back(tried.modelled);
  }
  const ModelledFleet& first = plan.fleets.front();
  std::ranges::move(notes_on_subject(first.advice), std::back_inserter(plan.notes));
  if (first.fleet.ruled_out) return plan;
  note_other_scopes(plan);
  plan.tied_with = tied_fleets(fleets, plan.search.demand);
  note_best_fleet(plan, fleets);
  add_replica_measurement(plan);
  return plan;
}

std::optional<Replicas> replicas_to_keep_up(const Question& question, const Advisor& advisor) {
  const FleetSearch search{
      .demand = {.requests_per_s = question.rate.value(), .host_watts = question.host_watts}};
  const Fleet fleet = try_counts(question, {}, search, advisor).modelled.fleet;
  if (!fleet.replicas) return std::nullopt;
  return Replicas{*fleet.replicas, fleet.cards};
}

}  // namespace ecocompute
