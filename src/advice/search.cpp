#include "advice/search.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "advice/cannot_run.hpp"
#include "advice/comparisons/scope.hpp"
#include "advice/machine_notes.hpp"
#include "advice/model_notes.hpp"
#include "advice/ranking.hpp"
#include "base/setting_error.hpp"
#include "evidence/quality_loss.hpp"

namespace ecocompute {
namespace {

/// The engine that `advise` would take its pick from. Where no format fits, the search may still
/// find one on more cards or at a smaller batch, and so it stays with the likeliest engine.
Engine likeliest_engine_to_search(Question question, SearchedCards cards, const Advisor& advisor) {
  if (cards == SearchedCards::as_asked) {
    const Ranking ranking = advisor.rank(question, {}, {.ranks_every_engine = false});
    if (has_pick_that_fits(ranking)) return ranking.front().question.engine;
  }
  question.engine = advisor.likeliest_engine(question);
  question.cards = 1;
  return why_cannot_run(question, kFp16) && question.stack.empty() ? kLlamaCpp : question.engine;
}

/// EcoCompute's estimator is asked about an architecture, and answers for transformers. So does a
/// search that is asked as little, where transformers has an answer.
bool is_estimators_question(Question question, const Advisor& advisor) {
  if (!question.card.name.empty() || question.rate || !implied_engine(question).empty() ||
      !question.stack.empty())
    return false;
  question.precision = kNf4;
  question.batch_size = 1;
  return advisor.estimate(question).basis != Basis::none;
}

Engine usual_engine_to_search(const Question& question, SearchedCards cards,
                              const Advisor& advisor) {
  return is_estimators_question(question, advisor)
             ? kTransformers
             : likeliest_engine_to_search(question, cards, advisor);
}

/// Engines differ even at 16 bits, so a search never mixes them.
Engine choose_engine_to_search(const Question& question, std::vector<Precision> named,
                               SearchedCards cards, const Advisor& advisor) {
  if (!question.engine.empty()) return question.engine;
  if (named.empty() && question.baseline.is_16_bit())
    return usual_engine_to_search(question, cards, advisor);
  named.push_back(question.baseline);
  std::erase_if(named, [](const Precision& precision) { return precision.is_16_bit(); });
  // Several engines have an FP8, so it follows whatever stands beside it.
  if (std::ranges::count(named, kFp8) < std::ssize(named)) std::erase(named, kFp8);
  std::set<std::string> engines;
  Question one = question;
  one.baseline = kFp16;
  for (const Precision& precision : named) {
    one.precision = precision;
    const Advice advice = advisor.estimate(one);
    if (advice.basis != Basis::none) engines.insert(advice.question.engine.name);
  }
  if (engines.size() > 1) {
    throw setting_error({"these precisions belong to different engines: {}",
                         fmt::to_string(fmt::join(engines, ", "))},
                        "Ask for each apart, or name one with --engine.");
  }
  if (!engines.empty()) return engine_named(*engines.begin());
  // As in a question about one format, 16 bits alone have an engine of their own.
  one.precision = kFp16;
  one.cards = 1;
  const Advice advice = advisor.estimate(one);
  return advice.cannot_run && question.stack.empty() ? kLlamaCpp : advice.question.engine;
}

std::vector<Precision> usual_formats_to_search(Question question, const Advisor& advisor) {
  if (question.engine == kTransformers) return {question.baseline, kNf4, kInt8};
  // A ranking has the same formats under any load, and is the least work without one.
  question.rate.reset();
  question.batch_size = 1;
  std::vector<Precision> formats;
  if (!question.model.has_only_files) formats.push_back(question.baseline);
  for (const Advice& advice : advisor.rank(question)) {
    if (!advice.question.precision.ruins_quality() || !advice.decision.quality_fault)
      formats.push_back(advice.question.precision);
  }
  if (formats.empty()) formats.push_back(question.baseline);
  return formats;
}

}  // namespace

std::vector<std::string> settle_formats(Question& question, const std::vector<std::string>& named,
                                        SearchedCards cards, const Advisor& advisor) {
  std::vector<Precision> formats(named.begin(), named.end());
  question.engine = choose_engine_to_search(question, formats, cards, advisor);
  question.baseline = question.engine.resolve(question.baseline);
  if (formats.empty()) formats = usual_formats_to_search(question, advisor);
  std::vector<std::string> distinct;
  for (const Precision& format : formats) {
    std::string name = question.engine.resolve(format).name;
    if (std::ranges::count(distinct, name) == 0) distinct.push_back(std::move(name));
  }
  return distinct;
}

Contender without_energy_change(Contender contender) {
  contender.card = {};
  contender.wall.reset();
  contender.objection.reset();
  return contender;
}

std::optional<std::string> cheaper_but_worse_note(const Contender& best, const Contender& other,
                                                  const char* cost) {
  if (other.offloaded != best.offloaded || !(other.costs.at(0) < best.costs.at(0))) return {};
  return fmt::format(
      "{} would take {:.1f}% less {}, but that is under the {:g}% that would be worth its loss of "
      "quality.",
      other.name, -percent_change(other.costs[0] / best.costs[0]), cost, kNearlyLeastPercent);
}

std::vector<Note> notes_on_subject(const Advice& advice) {
  Advice noted = advice;
  noted.notes.clear();
  add_model_notes(noted);
  add_machine_notes(noted);
  return std::move(noted.notes);
}

std::vector<Note> notes_on_choice(const Advice& advice) {
  const Question& question = advice.question;
  std::vector<Note> notes;
  if (const Memory& memory = advice.memory; memory.host_helps && memory.offloaded_gb == 0) {
    notes.push_back(
        essential_note(fmt::format("{} has no room for the usual context, but these short requests "
                                   "should still run on the card alone.",
                                   question.precision)));
  } else if (memory.host_helps) {
    notes.push_back(essential_note(
        fmt::format(
            "{} does not fit, and runs with {:.2f} GB offloaded to RAM, which is assumed to "
            "give {:g} GB/s. The speed allows for that, but the energy is the card's alone.",
            question.precision, advice.memory.offloaded_gb, question.host_memory.gb_s),
        "Part of it is offloaded to RAM, and its energy leaves out the CPU and the RAM."));
  }
  if (advice.perplexity_delta_percent && !advice.perplexity_is_of_another_model) {
    notes.push_back(background_note(
        fmt::format("{} was measured at {:+.1f}% perplexity on {}.", question.precision,
                    *advice.perplexity_delta_percent, advice.perplexity_model)));
  } else if (const auto& loss = advice.typical_quality_loss; loss && loss->perplexity_percent > 0) {
    notes.push_back(background_note(fmt::format("On other models of this size, {} gave {}.",
                                                question.precision, quality_loss_text(*loss))));
  }
  return notes;
}

Note typical_card_note(const Card& typical, const Question& question) {
  return essential_note(fmt::format("The {} ({:g} GB) stands for {}; name your own card with {}.",
                                    typical.name, typical.memory_gb.value_or(0), question.card.arch,
                                    question.spell_setting("gpu")));
}

}  // namespace ecocompute
