#include "advice/search.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "advice/machine_notes.hpp"
#include "advice/model_notes.hpp"
#include "base/setting_error.hpp"
#include "evidence/quality_loss.hpp"

namespace ecocompute {
namespace {

/// The engine to search where neither it nor a format that belongs to one is named.
Engine usual_engine_to_search(Question question, const Advisor& advisor) {
  question.precision = kFp16;
  question.cards = 1;
  const Advice advice = advisor.estimate(question);
  return advice.cannot_run && question.stack.empty() ? kLlamaCpp : advice.question.engine;
}

/// Nothing is known of quantizing a mixture in transformers, or of doing so on most makers' cards.
/// A search that names no format then takes the engine that `advise` would rank first.
Engine engine_with_evidence(const Question& question, const Engine& usual, const Advisor& advisor) {
  if (usual != kTransformers || !question.stack.empty()) return usual;
  Question narrowed = question;
  narrowed.precision = kNf4;
  narrowed.batch_size = 1;
  if (advisor.estimate(narrowed).basis != Basis::none) return usual;
  const Ranking ranking = advisor.rank(question);
  return ranking.empty() ? usual : ranking.front().question.engine;
}

/// Engines differ even at 16 bits, so a search never mixes them.
Engine choose_engine_to_search(const Question& question, std::vector<Precision> named,
                               const Advisor& advisor) {
  if (!question.engine.empty()) return question.engine;
  if (named.empty() && question.baseline.is_16_bit())
    return engine_with_evidence(question, usual_engine_to_search(question, advisor), advisor);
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
  return engines.empty() ? usual_engine_to_search(question, advisor)
                         : engine_named(*engines.begin());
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
                                        const Advisor& advisor) {
  std::vector<Precision> formats(named.begin(), named.end());
  question.engine = choose_engine_to_search(question, formats, advisor);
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
      "{} would take {:.1f}% less {}, but a format that loses less quality is within {:g}% of it.",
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
    notes.push_back(fmt::format(
        "{} lacks room for the usual context and the driver's margin, but these short requests "
        "should still run on the card alone.",
        question.precision));
  } else if (memory.host_helps) {
    notes.push_back(fmt::format(
        "{} does not fit, and runs with {:.2f} GB offloaded to the host, whose memory is taken to "
        "give {:g} GB/s. The speed allows for that, but the energy is the card's alone.",
        question.precision, advice.memory.offloaded_gb, question.host_memory.gb_s));
  }
  if (advice.perplexity_delta_percent && !advice.perplexity_is_of_another_model) {
    notes.push_back(fmt::format("{} was measured at {:+.1f}% perplexity on {}.", question.precision,
                                *advice.perplexity_delta_percent, advice.perplexity_model));
  } else if (const auto& loss = advice.typical_quality_loss; loss && loss->perplexity_percent > 0) {
    notes.push_back(fmt::format("On other models of this size, {} gave {}.", question.precision,
                                quality_loss_text(*loss)));
  }
  return notes;
}

std::string typical_card_note(const Card& typical, const Question& question) {
  return fmt::format("The {} ({:g} GB) stands for {}; name your own card with {}.", typical.name,
                     typical.memory_gb.value_or(0), question.card.arch,
                     question.spell_setting("gpu"));
}

}  // namespace ecocompute
