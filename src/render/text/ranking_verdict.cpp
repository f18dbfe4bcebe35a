#include "render/text/ranking_verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "advice/fleet_hint.hpp"
#include "advice/gate.hpp"
#include "advice/likeliest_engine.hpp"
#include "advice/question_list.hpp"
#include "render/numbers.hpp"
#include "render/text/advice.hpp"
#include "render/text/advice_phrases.hpp"
#include "render/text/trade_off.hpp"

namespace ecocompute {
namespace {

std::string why_one_replica_is_too_few(const Ranking& ranking, EngineGroup group) {
  const auto served = [](const Advice& advice) {
    const bool counts = advice.decision.obstacle == Obstacle::cannot_keep_up;
    return counts ? advice.quantized.tokens_per_s.value_or(0) / advice.question.tokens : 0;
  };
  const Advice& fastest = *std::ranges::max_element(group, {}, served);
  const Advice* fleet = smallest_fleet(ranking);
  return joined_sentences(
      {fmt::format("That rate is too much for one replica, which serves about {} requests a second "
                   "with {}.",
                   format_figure(served(fastest), 2), fastest.question.precision),
       fleet != nullptr ? replicas_sentence(*fleet) : ""});
}

std::string why_no_pick(const Ranking& ranking) {
  const EngineGroup group = groups_by_engine(ranking).front();
  const auto any_is = [&](auto is_so) { return std::ranges::any_of(group, is_so); };
  if (any_is([](const Advice& each) { return each.decision.obstacle == Obstacle::cannot_keep_up; }))
    return why_one_replica_is_too_few(ranking, group);
  const std::string none = "No format can be recommended";
  if (any_is([](const Advice& each) {
        return each.decision.obstacle == Obstacle::no_evidence && each.memory.runs() &&
               !each.decision.quality_fault;
      }))
    return none + ": nothing is known of the energy of those that fit.";
  const Advice* smallest = nullptr;
  for (const Advice& advice : group) {
    if (advice.cannot_run || advice.memory.runs() || advice.decision.quality_fault) continue;
    if (smallest == nullptr || advice.memory.needs_gb() < smallest->memory.needs_gb())
      smallest = &advice;
  }
  if (smallest == nullptr) {
    const auto format = std::ranges::find_if_not(group, &Advice::is_baseline);
    return none + ". " + advice_verdict(format != group.end() ? *format : group.front());
  }
  return fmt::format(
      "{}: {} needs {:.1f} GB and does not fit, and no smaller format {}.", none,
      smallest->question.precision, smallest->memory.needs_gb(),
      any_is([](const Advice& each) { return each.decision.quality_fault.has_value(); })
          ? "keeps enough quality"
          : "is known to run");
}

std::string why_keep_baseline(EngineGroup group) {
  const EngineGroup others = group.subspan(1);
  const auto all_are = [&](auto is_so) {
    return !others.empty() && std::ranges::all_of(others, is_so);
  };
  if (all_are([](const Advice& each) { return each.saturated || !each.runs(); }) &&
      std::ranges::any_of(others, &Advice::saturated))
    return "No other format keeps up with that rate.";
  if (all_are([](const Advice& each) { return each.basis == Basis::none; }))
    return "No other format is known to work here.";
  if (all_are([](const Advice& each) { return !each.decision.is_usable(); }))
    return "No other format runs here with enough quality.";
  for (const Advice& each : others) {
    if (objection_to_picking(each) && each.decision.is_usable())
      return fmt::format("{} may save energy, but {}.", each.question.precision, *each.objection);
  }
  return "No other format saves enough energy to be worth its loss of quality.";
}

/// Whether every other entry that fits is known to lose at least as much quality as the pick.
bool is_best_that_fits(EngineGroup group) {
  const auto loss = [](const Advice& entry) {
    return as_contender(entry).typical_loss.perplexity_percent;
  };
  const auto own_loss = loss(group.front());
  return own_loss && std::ranges::all_of(group.subspan(1), [&](const Advice& other) {
           return other.memory.fits == false || other.cannot_run || loss(other) >= own_loss;
         });
}

/// What speaks for a pick that has no baseline to be set against. `quality` may be empty.
std::string why_best_without_baseline(EngineGroup group, const std::string& quality) {
  const Advice& pick = group.front();
  const Memory& memory = pick.memory;
  const auto with_quality = [&](const std::string& reason) {
    return joined_sentences({reason, quality.empty() ? "" : "It " + quality + "."});
  };
  if (memory.offloaded_gb > 0) {
    return with_quality(fmt::format("No usable format fits, so {} GB of it runs on the CPU.",
                                    format_figure(memory.offloaded_gb, 2)));
  }
  if (memory.fits == false && pick.question.context_length) {
    return with_quality(
        "No usable format fits with that context. This one fills the card, so a little of it may "
        "have to run on the CPU.");
  }
  if (memory.fits == false)
    return with_quality("No usable format fits with that context, but it runs with a shorter one.");
  if (!pick.baseline_runs() && memory.fits == true && group.size() <= 2)
    return with_quality(
        fmt::format("It was compared only with {}, which does not fit.", pick.question.baseline));
  if (memory.fits == true && is_best_that_fits(group))
    return with_quality("Of the formats compared, it is the best that fits.");
  if (const auto& better = pick.next_better;
      better && better->energy_percent >= 1 && !quality.empty()) {
    return fmt::format("It {}, and the next better quality takes {}% more energy.", quality,
                       format_points(*better->energy_percent, Rounding::sentence));
  }
  return with_quality(
      "Of the usable formats that take about the least energy, it loses the least quality.");
}

std::string why_pick(EngineGroup group) {
  const Advice& pick = group.front();
  Contender contender = as_contender(pick);
  if (!shows_change(pick) || !deciding_change(contender).percent)
    return why_best_without_baseline(group, quality_phrase(contender));
  contender.name = fmt::format("Against {}, it", pick.question.baseline);
  return trade_off_sentence(contender);
}

std::string price_of_better_phrase(const NextBetter& better, const Advice& pick) {
  const Memory& memory = better.memory;
  const auto& percent = better.energy_percent;
  if (!percent) return fmt::format("needs {:.1f} GB, and does not fit", memory.needs_gb());
  const std::string energy =
      fmt::format("takes {}% {} energy", format_points(std::abs(*percent), Rounding::sentence),
                  *percent < 0 ? "less" : "more");
  if (memory.offloaded_gb > pick.memory.offloaded_gb) {
    return fmt::format("{}, with {} GB offloaded to RAM", energy,
                       format_figure(memory.offloaded_gb, 2));
  }
  return energy + (memory.fits == false ? ", but needs a shorter context" : "");
}

}  // namespace

std::vector<EngineGroup> groups_by_engine(const Ranking& ranking) {
  std::vector<EngineGroup> groups;
  for (auto first = ranking.begin(); first != ranking.end();) {
    const auto last = std::find_if(first, ranking.end(), [&](const Advice& advice) {
      return advice.question.engine != first->question.engine;
    });
    groups.emplace_back(first, last);
    first = last;
  }
  return groups;
}

std::string ranking_verdict(const Ranking& ranking) {
  const Advice& first = ranking.front();
  if (!first.pick) return why_no_pick(ranking);
  const Question& question = first.question;
  const EngineGroup group = groups_by_engine(ranking).front();
  return fmt::format("{} {} with {}. {}", first.is_baseline() ? "Keep" : "Use", question.precision,
                     proper_name(question.engine),
                     first.is_baseline() ? why_keep_baseline(group) : why_pick(group));
}

std::string rankings_verdict(const std::vector<Ranking>& rankings) {
  if (rankings.size() == 1) return ranking_verdict(rankings.front());
  const RankingNames names(rankings);
  std::vector<std::string> sentences;
  for (const Ranking& ranking : rankings) {
    const Advice& first = ranking.front();
    sentences.push_back(names.both(first.question) + ": " + ranking_verdict(ranking));
    sentences.push_back(next_better_sentence(first));
  }
  for (std::string& caveat : comparison_caveats(rankings)) sentences.push_back(std::move(caveat));
  return joined_sentences(sentences);
}

const Advice* smallest_fleet(const Ranking& ranking) {
  // Between equals it is the widest format.
  const auto size = [](const Advice* advice) {
    return std::pair(advice->replicas->count * advice->replicas->cards,
                     -advice->question.precision.bits.value_or(0));
  };
  const Advice* smallest = nullptr;
  const EngineGroup group = groups_by_engine(ranking).front();
  for (const Advice& advice : group) {
    if (advice.pick) return nullptr;
    if (!advice.replicas || advice.decision.quality_fault) continue;
    if (smallest == nullptr || size(&advice) < size(smallest)) smallest = &advice;
  }
  return smallest;
}

std::string next_better_sentence(const Advice& pick) {
  const auto& better = pick.next_better;
  if (!better) return "";
  const std::string engine =
      better->engine == pick.question.engine ? "" : " with " + proper_name(better->engine);
  return fmt::format("The next better quality, {}{}, {}.", better->precision, engine,
                     price_of_better_phrase(*better, pick));
}

std::string power_limit_sentence(const Advice& pick) {
  const auto& limit = pick.lower_power_limit;
  if (!limit) return "";
  const double slower = std::round(-limit->speed_percent);
  return fmt::format("A power limit of {:g} W would take about {:.0f}% less energy, at {}.",
                     limit->watts, -limit->energy_percent,
                     slower > 0 ? fmt::format("{:.0f}% less speed", slower) : "the same speed");
}

std::vector<std::string> alternative_sentences(const Advice& pick) {
  std::vector sentences{next_better_sentence(pick), power_limit_sentence(pick)};
  if (const auto& limit = pick.lower_power_limit; limit && !limit->next_down.empty()) {
    sentences.push_back(
        fmt::format("That saves more than the next smaller format, {}.", limit->next_down));
  }
  std::erase(sentences, "");
  return sentences;
}

RankingNames::RankingNames(const std::vector<Ranking>& rankings) {
  std::set<std::pair<std::string, double>> models;
  std::set<std::string> short_names;
  std::set<std::string> cards;
  std::set<std::string> card_names;
  for (const Ranking& ranking : rankings) {
    const Question& question = ranking.front().question;
    models.emplace(question.model.name, question.params_b);
    short_names.insert(short_model_name(question));
    cards.insert(card_phrase(question));
    card_names.insert(question.card.name);
  }
  models_differ_ = models.size() > 1;
  cards_differ_ = cards.size() > 1;
  card_names_differ_ = card_names.size() == cards.size();
  short_names_differ_ = short_names.size() == models.size();
}

std::string RankingNames::model(const Question& of) const {
  if (!models_differ_) return "";
  return short_names_differ_ || of.model.name.empty() ? short_model_name(of) : of.model.name;
}

std::string RankingNames::card(const Question& of) const {
  if (!cards_differ_) return "";
  return card_names_differ_ && of.cards == 1 ? of.card.name : card_phrase(of);
}

std::string RankingNames::both(const Question& of) const {
  return model(of) + (models_differ_ && cards_differ_ ? " on " : "") + card(of);
}

}  // namespace ecocompute
