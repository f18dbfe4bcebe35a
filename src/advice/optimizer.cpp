#include "advice/optimizer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>
#include <utility>

#include "advice/fleet.hpp"
#include "advice/fleet_hint.hpp"
#include "advice/gate.hpp"
#include "advice/long_context.hpp"
#include "advice/question_command.hpp"
#include "advice/ranking.hpp"
#include "advice/search.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kAlternatives = 3;
constexpr std::size_t kMostTiesNamed = 2;

/// Finds the cards' memory, which limits a search that has no limit of its own.
void find_card_memory(Optimization& result) {
  const Card& asked = result.search.question.card;
  const auto spell = result.search.question.spell_setting;
  const std::optional<double>& limit = result.search.limits.max_vram_gb;
  const Card* card = asked.name.empty() && !asked.memory_gb ? typical_card(asked.arch) : &asked;
  if (card == nullptr || !card->memory_gb) {
    if (!limit)
      result.notes.push_back(essential_note(fmt::format(
          "The card's memory is unknown, so nothing limits it; give {}.", spell("max-vram-gb"))));
    return;
  }
  if (card != &asked) result.notes.push_back(typical_card_note(*card, result.search.question));
  const int cards = result.search.question.cards;
  const double memory_gb = cards * *card->memory_gb;
  result.card_memory_gb = memory_gb;
  if (limit > capacity_gb(*card, cards)) {
    result.notes.push_back(essential_note(fmt::format(
        "Your memory limit is above the {:g} GB of {} x {}. To ask about more cards, give {}.",
        memory_gb, cards, card->name, spell("cards"))));
  }
}

/// Whether the model fits, but the server would queue part of a fixed batch for want of cache. The
/// figures are then those of a smaller batch.
bool leaves_sequences_waiting(const Advice& advice) {
  const Question& question = advice.question;
  return !question.rate && advice.concurrency && *advice.concurrency < question.batch_size &&
         question.engine.batches_continuously() &&
         question.memory_at(question.precision).fits == true;
}

/// The contexts at which to score a format. An absent one is the default that advice uses.
std::vector<std::optional<int>> contexts_to_try(const Search& search, Question question) {
  question.batch_size = 1;
  // Nobody asked for a short context, so it must not let in what the gate locks as too large.
  if (search.contexts.empty() ||
      (!search.contexts_were_asked && question.memory_at(question.precision).fits == false))
    return {std::nullopt};
  return {search.contexts.begin(), search.contexts.end()};
}

std::string why_unscored(const Advice& advice) {
  if (advice.cannot_run) return "It cannot run: " + *advice.cannot_run + ".";
  if (advice.saturated) {
    return fmt::format(
        "It cannot keep up with that rate: it serves about {:.2g} requests a second.",
        advice.quantized.tokens_per_s.value_or(0) / advice.question.tokens);
  }
  if (leaves_sequences_waiting(advice)) return "The KV cache cannot hold all of the batch at once.";
  if (advice.basis == Basis::none && !advice.notes.empty()) return advice.notes.front();
  if (!advice.delta_percent && advice.basis != Basis::none)
    return "It has more bits than the baseline.";
  return fmt::format("Its energy or its speed in {} on such a card is not known.",
                     advice.question.engine);
}

/// The advice that a candidate's figures come from, which is what `advise` gives.
Advice advice_for(const Optimization& result, const std::string& precision, int batch_size,
                  const Advisor& advisor) {
  Question question = result.search.question;
  question.precision = precision;
  question.batch_size = batch_size;
  Advice advice = advisor.estimate(question);
  if (advice.question.precision.counts_as(question.baseline)) {
    make_baseline_entry(advice);
  } else if (advice.is_baseline()) {
    // 16 bits against a quantized baseline have no change in energy.
    advice.question.baseline = question.baseline;
  }
  // Where only the architecture is named, a typical card lends its memory.
  if (result.card_memory_gb)
    advice.question.card.memory_gb = *result.card_memory_gb / question.cards;
  return advice;
}

void add_candidates(Optimization& result, int batch_size, const Advisor& advisor) {
  for (const std::string& name : result.search.precisions) {
    Advice advice = advice_for(result, name, batch_size, advisor);
    for (const std::optional<int> context : contexts_to_try(result.search, advice.question)) {
      advice.question.context_length = context;
      auto candidate = make_candidate(advice);
      if (candidate && !leaves_sequences_waiting(advice)) {
        // A limit of the user's own says what memory there is.
        if (candidate->vram_gb <= result.search.limits.max_vram_gb) candidate->runs = true;
        result.candidates.push_back(std::move(*candidate));
      } else {
        std::string& reasons = result.unscored[name];
        const std::string reason = why_unscored(advice);
        if (!contains(reasons, reason)) reasons += (reasons.empty() ? "" : " ") + reason;
      }
    }
  }
}

void note_unscored(Optimization& result) {
  for (const auto& [precision, reason] : result.unscored) {
    const bool in_part = std::ranges::find(result.candidates, precision, &Candidate::precision) !=
                         result.candidates.end();
    result.notes.push_back(
        fmt::format("{} is left out{}. {}", precision, in_part ? " at some batches" : "", reason));
    if (!in_part) std::erase(result.search.precisions, precision);
  }
}

/// The sum of the fractions by which the candidate misses the limits. It is 0 within them.
double excess_over_limits(const Candidate& candidate, const Optimization& result) {
  const Limits& limits = result.search.limits;
  const auto excess = [](double figure, std::optional<double> limit) {
    return limit ? (figure / *limit) - 1 : 0;
  };
  double memory_excess = std::max(0.0, excess(candidate.vram_gb, limits.max_vram_gb));
  if (!limits.max_vram_gb && candidate.fits == false) {
    // The driver or the system keeps some of the memory as sold.
    Card card = result.search.question.card;
    card.memory_gb = result.card_memory_gb;
    constexpr double least_miss = 1e-6;
    memory_excess = std::max(least_miss, excess(candidate.vram_gb, capacity_gb(card)));
  }
  return std::max(0.0, excess(candidate.latency_ms, limits.max_latency_ms)) + memory_excess +
         std::max(0.0, -excess(candidate.tokens_per_s, limits.min_throughput));
}

double objective_value(const Candidate& candidate, Objective objective) {
  if (objective == Objective::min_latency) return candidate.latency_ms;
  if (objective == Objective::max_throughput) return -candidate.tokens_per_s;
  return objective == Objective::min_vram ? candidate.vram_gb : candidate.deciding_joules().value();
}

Contender as_contender(const Candidate& candidate, const Optimization& result) {
  const double breach = excess_over_limits(candidate, result);
  const auto is_its_usable_baseline = [&](const Candidate& other) {
    return !other.decision && other.asked_batch == candidate.asked_batch &&
           other.context == candidate.context && excess_over_limits(other, result) == 0;
  };
  Contender contender = std::ranges::any_of(result.candidates, is_its_usable_baseline)
                            ? candidate.contender
                            : without_energy_change(candidate.contender);
  contender.costs = {objective_value(candidate, result.search.objective),
                     candidate.deciding_joules().value(), candidate.vram_gb, candidate.latency_ms};
  // The search's own limits say what is too large, and what is offloaded is never within them.
  contender.offloaded = false;
  contender.does_not_fit.reset();
  if (breach > 0) {
    contender.does_not_fit = "it misses the limits";
    contender.costs.insert(contender.costs.begin(), breach);
  }
  return contender;
}

/// Orders the candidates, counts those that can be recommended, and says why a format cannot be.
void sort_candidates(Optimization& result) {
  const QualityLimits limits = quality_limits(result.search.question);
  std::vector<Contender> contenders;
  for (const Candidate& each : result.candidates) contenders.push_back(as_contender(each, result));
  carry_over_measured_faults(contenders, limits);
  for (const Candidate& doubted : result.candidates) {
    for (std::size_t at = 0; doubted.contender.objection && at < contenders.size(); ++at) {
      const Candidate& other = result.candidates[at];
      if (other.delta_basis == Basis::predicted && other.asked_batch == doubted.asked_batch)
        share_objection(doubted.contender, contenders[at]);
    }
  }
  const PickAim aim = result.search.objective == Objective::min_energy ? PickAim::likely_saving
                                                                       : PickAim::least_cost;
  const std::vector<std::size_t> order = order_by_merit(contenders, limits, aim);
  std::vector<Candidate> sorted;
  std::set<std::string> noted;
  for (const std::size_t at : order) {
    const Decision decision = decide(contenders[at], limits);
    const std::string& name = contenders[at].name;
    if (decision.is_usable()) ++result.feasible_count;
    if (decision.quality_fault && noted.insert(name).second)
      result.notes.push_back(fmt::format("{} is ruled out: {}.", name, *decision.quality_fault));
    sorted.push_back(std::move(result.candidates[at]));
  }
  result.candidates = std::move(sorted);
  if (result.feasible_count < 2) return;
  if (auto note = cheaper_but_worse_note(contenders[order[0]], contenders[order[1]], "energy"))
    result.notes.push_back(std::move(*note));
}

std::vector<Candidate> alternatives_among(std::span<const Candidate> feasible) {
  std::vector<Candidate> alternatives;
  std::set<std::pair<std::string_view, int>> seen;
  for (const Candidate& candidate : feasible) {
    const bool is_new = seen.emplace(candidate.precision, candidate.batch_size).second;
    if (is_new && seen.size() > 1 && alternatives.size() < kAlternatives)
      alternatives.push_back(candidate);
  }
  return alternatives;
}

std::vector<Candidate> pareto_front(std::vector<Candidate> feasible) {
  std::ranges::stable_sort(feasible, {}, [](const Candidate& each) {
    return std::pair(each.deciding_joules(), each.latency_ms);
  });
  std::vector<Candidate> front;
  for (Candidate& candidate : feasible) {
    if (front.empty() || candidate.latency_ms < front.back().latency_ms)
      front.push_back(std::move(candidate));
  }
  return front;
}

/// How far off the log of the ratio of two formats' energies may be, 95 times in 100.
double ratio_margin(const Candidate& other, const Candidate& best, const Search& search,
                    const Advisor& advisor) {
  Question question = search.question;
  question.batch_size = best.asked_batch;
  const bool swapped = Precision(other.precision).is_16_bit();
  question.precision = swapped ? best.precision : other.precision;
  question.baseline = swapped ? other.precision : best.precision;
  const auto percent = advisor.estimate(question).confidence_interval;
  return percent ? std::log(as_ratio(percent->high) / as_ratio(percent->low)) / 2 : HUGE_VAL;
}

/// Whether the evidence shows that `best` is better than `other`. Memory is computed, and so it
/// ties only with its equal.
bool surely_beats(const Candidate& best, const Candidate& other, const Search& search,
                  const Advisor& advisor) {
  constexpr double margin_for_each_doubling = 0.05;
  // That it saves against the baseline is the very question that the gate answers.
  if (search.objective == Objective::min_energy && !other.decision && best.decision &&
      best.decision->lock && other.asked_batch == best.asked_batch && other.context == best.context)
    return false;
  double margin = 0.005;
  if (search.objective != Objective::min_vram) {
    margin =
        margin_for_each_doubling * std::abs(std::log2(1.0 * other.asked_batch / best.asked_batch));
    if (other.precision != best.precision)
      margin = std::hypot(margin, ratio_margin(other, best, search, advisor));
  }
  return std::abs(std::log(objective_value(other, search.objective) /
                           objective_value(best, search.objective))) > margin;
}

/// Of the best configuration of each other format, and of the best format's other batches, those
/// that are tied with the first of `feasible`.
std::vector<Candidate> ties_among(std::span<const Candidate> feasible, const Optimization& result,
                                  const Advisor& advisor) {
  std::vector<Candidate> tied;
  std::set<std::pair<std::string_view, int>> seen;
  for (const Candidate& each : feasible) {
    const Candidate& best = feasible.front();
    const bool is_best_format = each.precision == best.precision;
    if (!seen.emplace(each.precision, is_best_format ? each.batch_size : 0).second) continue;
    if (&each != &best && !surely_beats(best, each, result.search, advisor)) tied.push_back(each);
  }
  return tied;
}

/// Says what the first candidate takes for granted, and why one that is too large may still run.
void note_first_candidate(Optimization& result, const Advisor& advisor) {
  const Candidate& first = result.candidates.front();
  Advice advice = advice_for(result, first.precision, first.asked_batch, advisor);
  if (!result.search.contexts.empty() && result.search.contexts_were_asked) {
    advice.question.context_length = first.context;
    advice.memory = advice.question.memory_at(advice.question.precision);
  }
  for (const auto& notes : {notes_on_subject(advice), notes_on_choice(advice)})
    result.notes.insert(result.notes.end(), notes.begin(), notes.end());
}

/// Where no format keeps up with the rate, several replicas may.
void note_fleet(Optimization& result, const Advisor& advisor) {
  const Question& question = result.search.question;
  const FleetPlan plan = plan_fleet(
      {.options = {{question}},
       .precisions = result.search.precisions,
       .demand = {.requests_per_s = question.rate.value(), .host_watts = question.host_watts}},
      advisor);
  const ModelledFleet& best = plan.fleets.front();
  if (best.fleet.ruled_out) return;
  Advice advice = best.advice;
  advice.replicas = {*best.fleet.replicas, best.fleet.cards};
  result.fleet_hint = replicas_sentence(advice);
}

void note_caveats(Optimization& result) {
  const Candidate& best = result.candidates.front();
  const Question& question = result.search.question;
  const auto& interval = best.wall ? best.wall->confidence_interval : best.confidence_interval;
  if (best.decision && best.decision->verdict == EnergyVerdict::uncertain && interval) {
    result.notes.emplace_back(
        fmt::format("{} may save or cost energy against {} here ({:+.0f}% to {:+.0f}%), so "
                    "measure it before you rely on it.",
                    best.precision, question.baseline, interval->low, interval->high));
  } else if (best.decision && best.decision->lock) {
    result.notes.push_back(background_note(fmt::format(
        "`gate` would not allow {} here, because {}.", best.precision, *best.decision->lock)));
  }
  if (question.rate) {
    result.notes.push_back(
        background_note("At this rate, the batch is how many requests run at once on average."));
  } else if (best.batch_size > 1) {
    result.notes.push_back(
        essential_note("The figures hold only while there are enough requests to fill the batch."));
  }
  if (best.batch_size > 1 && best.context > 2 * (question.prompt_tokens + question.tokens) &&
      best.context <= kShortContext) {
    result.notes.push_back(
        fmt::format("Speed and energy are for a prompt of {} tokens and an output of {}. The "
                    "context of {} only sets the memory, so "
                    "give your requests' lengths if they fill it.",
                    question.prompt_tokens, question.tokens, best.context));
  }
  if (best.context > kShortContext && !result.search.contexts.empty()) {
    result.notes.push_back(fmt::format(
        "Speed and energy are for steps with {} tokens already in the KV cache.", best.context));
  }
  if (result.search.contexts.size() > 1) {
    result.notes.emplace_back(
        "A shorter context always costs less, so name the one that you need.");
  }
}

}  // namespace

const std::vector<std::string>& objective_names() {
  static const std::vector<std::string> names{"min_energy", "min_latency", "max_throughput",
                                              "min_vram"};
  return names;
}

Optimization optimize(Search search, const Advisor& advisor) {
  const bool left_open = search.question.engine.empty() && search.precisions.empty();
  // The largest batch usually wins, so the engine is chosen for it.
  search.question.batch_size = std::ranges::max(search.batches);
  search.precisions =
      settle_formats(search.question, search.precisions, SearchedCards::as_asked, advisor);
  // A limit of the user's own stands for the memory that they have, so nothing is offloaded.
  if (search.limits.max_vram_gb) search.question.offloads = false;
  Optimization result{.search = std::move(search)};
  find_card_memory(result);
  result.search.question.batch_size = 1;
  for (const int batch_size : result.search.batches) add_candidates(result, batch_size, advisor);
  const auto has_room = [](const Candidate& each) { return each.fits != false; };
  if (result.search.question.rate && std::ranges::none_of(result.candidates, has_room))
    note_fleet(result, advisor);
  note_unscored(result);
  if (result.candidates.empty()) return result;

  const Limits& limits = result.search.limits;
  sort_candidates(result);
  note_first_candidate(result, advisor);
  const auto feasible = std::span<const Candidate>(result.candidates).first(result.feasible_count);
  result.alternatives = alternatives_among(feasible);
  result.pareto = pareto_front({feasible.begin(), feasible.end()});
  result.tied = ties_among(feasible, result, advisor);
  if (!feasible.empty()) note_caveats(result);
  if (feasible.empty() && limits.min_throughput && !result.search.question.rate)
    result.notes.emplace_back("A larger batch than those tried may give more throughput.");
  if (left_open && result.search.question.engine == kTransformers) {
    result.notes.emplace_back(
        "This is for transformers. Other engines, such as llama.cpp and vllm, often "
        "take far less energy.");
  }
  return result;
}

std::string why_nothing_is_scored(const Optimization& optimization) {
  if (!optimization.search.question.rate) return "there is no evidence for any of these formats";
  if (optimization.fleet_hint.empty()) return "none of these formats has figures at that rate";
  return fmt::format(
      "one replica cannot serve that rate. {} To work out the cards that it needs, run `{}`",
      optimization.fleet_hint, one_line(fleet_command(optimization.search.question)));
}

std::string optimization_verdict(const Optimization& optimization, const std::string& first) {
  if (!optimization.tied.empty()) {
    std::vector<std::string> names;
    for (const Candidate& other : optimization.tied | std::views::take(kMostTiesNamed))
      names.push_back(fmt::format("{} at batch {}", other.precision, other.batch_size));
    if (const std::size_t more = optimization.tied.size() - names.size(); more > 0)
      names.push_back(fmt::format("{} more", more));
    return fmt::format("Use {}. It is too close to call against {}.", first,
                       joined_with_and(names));
  }
  return fmt::format(
      "{} {}.{}",
      optimization.feasible_count > 0 ? "Use" : "Nothing meets the limits. The nearest is", first,
      optimization.fleet_hint.empty() ? "" : " " + optimization.fleet_hint);
}

}  // namespace ecocompute
