#include "advice/advisor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <ranges>
#include <set>
#include <utility>

#include "advice/comparisons/evidence_index.hpp"
#include "advice/comparisons/scope.hpp"
#include "advice/crossover.hpp"
#include "advice/fleet.hpp"
#include "advice/footprint.hpp"
#include "advice/gate.hpp"
#include "advice/likeliest_engine.hpp"
#include "advice/machine_notes.hpp"
#include "advice/predictors.hpp"
#include "advice/quality.hpp"
#include "advice/ranked_formats.hpp"
#include "advice/ranking.hpp"
#include "advice/warnings.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "model/stack.hpp"

namespace ecocompute {
namespace {

bool is_wanted(const Question& question, const Series& series) {
  return is_asked_card(question.card, *series.card) &&
         (question.stack.empty() ||
          names_stack(question.stack, series.stack_id, series.rows[0].seen->conditions.versions));
}

std::set<std::string> wanted_precisions(const Question& question, const std::string& engine,
                                        const Series& series) {
  if (!question.precision.empty()) return {engine_named(engine).resolve(question.precision).name};
  std::set<std::string> precisions;
  for (const ComparisonRow& row : series.rows) precisions.insert(row.seen->conditions.precision);
  return precisions;
}

bool is_of_asked_workload(const Conditions& of, const Question& question) {
  return workload_band(of) == workload_band(question) &&
         of.rate.has_value() == question.rate.has_value();
}

/// If the user's newest result for this card and precision was withheld, or is for another workload
/// and is not among the answer's rows, adds a note that says so.
void note_unused_result(Advice& advice, const EvidenceIndex& index) {
  const Question& question = advice.question;
  if (question.card.id.empty()) return;
  NameCache names;
  for (const Measurement* row : index.comparisons() | std::views::reverse) {
    const Conditions& of = row->conditions;
    if (!row->own() || of.precision != question.precision) continue;
    const bool withheld = !row->flags.empty() && row->has_flag(kWithheld);
    if (!withheld && is_of_asked_workload(of, question)) continue;
    if (names.card(of.gpu_model).id != question.card.id) continue;
    const auto is_this_row = [&](const Measurement& shown) {
      return shown.conditions == of && shown.session_id == row->session_id &&
             shown.joules_per_token == row->joules_per_token;
    };
    if (!withheld && std::ranges::any_of(advice.evidence, is_this_row)) return;
    const std::string workload = conditions_text({.num_gpus = of.num_gpus,
                                                  .rate = of.rate,
                                                  .prompt_tokens = of.prompt_tokens,
                                                  .tokens = of.tokens});
    advice.notes.emplace_back(
        withheld ? "A result of yours is left out, since it was withheld as not trustworthy."
                 : fmt::format("Your result with {} is for another workload, so it {}.",
                               workload.empty() ? "one card and short requests" : workload,
                               advice.basis == Basis::predicted ? "only adjusts this prediction"
                                                                : "is left out"));
    return;
  }
}

/// Points to the user's newest result for this card and model, if the ranking is of another engine.
void note_result_in_other_engine(Advice& first, const EvidenceIndex& index) {
  const Question& question = first.question;
  if (question.card.id.empty() || question.model.name.empty()) return;
  NameCache names;
  for (const Measurement* row : index.comparisons() | std::views::reverse) {
    const Conditions& of = row->conditions;
    if (!row->own() || of.model != question.model.name || !is_of_asked_workload(of, question) ||
        names.card(of.gpu_model).id != question.card.id)
      continue;
    if (of.engine == question.engine) return;
    first.notes.push_back(essential_note(
        fmt::format("Your own result is not used here. To see it, give {} {} and {} {}.",
                    question.spell_setting("engine"), one_line(of.engine),
                    question.spell_setting("precision"), one_line(of.precision))));
    return;
  }
}

bool rests_on_own_runs(const Inquiry& inquiry, const Advice& advice) {
  if (advice.basis != Basis::measured) return false;
  const std::string& asked = inquiry.question.model.name;
  const auto is_own_run = [&](const Measurement& row) {
    return row.own() &&
           (asked.empty() || model_identity(row.conditions.model) == model_identity(asked) ||
            (!inquiry.question.model.key.empty() &&
             model_named(row.conditions.model).key == inquiry.question.model.key));
  };
  if (inquiry.same_question != nullptr) return is_own_run(*inquiry.same_question);
  return inquiry.stack != nullptr &&
         std::ranges::any_of(inquiry.stack->direct,
                             [&](const ComparisonRow* row) { return is_own_run(*row->seen); });
}

/// The figures with the quality and the decision, but without the rows that they rest on.
Advice decided_advice(const Inquiry& inquiry, bool engine_is_named) {
  Advice advice = predict(inquiry);
  advice.is_own_measurement = rests_on_own_runs(inquiry, advice);
  add_quality(inquiry, advice);
  add_warnings(advice);
  add_machine_notes(advice);
  conclude_against_evidence(advice, engine_is_named, inquiry.index);
  return advice;
}

/// Weak rows move the figures and can lock the gate, but advice to quantize must also hold without
/// them. The second argument is the answer to the same question from the decisive rows alone.
void require_decisive_evidence(Advice& advice, const Advice& decisive) {
  const Recommendation hoped = advice.decision.recommendation;
  if (decisive.decision.lock && !advice.decision.lock) advice.objection = kRestsOnWeakRows;
  advice.card_saving_is_unproven = decisive.decision.card_verdict != EnergyVerdict::saves;
  advice.wall_saving_is_unproven = decisive.decision.verdict != EnergyVerdict::saves;
  conclude(advice);
  if (advice.decision.recommendation == hoped) return;
  advice.notes.push_back(essential_note(
      "The saving is shown only by a single run, by speeds alone, or by unreliable runs, which is "
      "not proof. Repeat the measurement. In a table that you import, the column n says how many "
      "runs a row is the mean of.",
      "The saving is shown only by too few or unreliable runs, so measure it again."));
}

}  // namespace

struct Advisor::State {
  explicit State(Evidence all) : evidence(std::move(all)), index(evidence) {}

  /// The index of the rows that are strong enough to decide, which is made when first needed. It is
  /// null if all rows are.
  const EvidenceIndex* decisive_index() const {
    std::call_once(decisive_made_, [&] {
      if (const auto rows = decisive_rows(index)) decisive_.emplace(evidence, *rows);
    });
    return decisive_ ? &*decisive_ : nullptr;
  }

  /// The answer to `inquiry`, which was made from the question `asked`.
  Advice answer(const Question& asked, const Inquiry& inquiry) const {
    const bool engine_is_named = !asked.engine.empty();
    Advice advice = decided_advice(inquiry, engine_is_named);
    const bool saves = advice.decision.card_verdict == EnergyVerdict::saves ||
                       advice.decision.verdict == EnergyVerdict::saves;
    if (const EvidenceIndex* decisive = saves ? decisive_index() : nullptr)
      require_decisive_evidence(advice, decided_advice(Inquiry(asked, *decisive), engine_is_named));
    return advice;
  }

  const Evidence evidence;
  const EvidenceIndex index;

 private:
  mutable std::once_flag decisive_made_;
  mutable std::optional<EvidenceIndex> decisive_;
};

Advisor::Advisor(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Advisor Advisor::from(Evidence evidence) {
  return Advisor(std::make_shared<const State>(std::move(evidence)));
}

const Evidence& Advisor::evidence() const { return state_->evidence; }

std::optional<Card> Advisor::find_card(const std::string& name) const {
  if (auto card = ecocompute::find_card(name)) return card;
  const std::string id = card_named(name, "").id;
  if (const Card* card = state_->index.find_card(id)) return *card;
  NameCache names;
  for (const Measurement* row : state_->index.unpaired()) {
    const Conditions& of = row->conditions;
    if (names.card(of.gpu_model).id == id) return card_named(of.gpu_model, of.gpu_arch);
  }
  return std::nullopt;
}

Advice Advisor::advise(const Question& question) const {
  const Inquiry inquiry(question, state_->index);
  Advice advice = state_->answer(question, inquiry);
  choose_predictor(inquiry).add_evidence(inquiry, advice);
  if (!question.precision.is_16_bit()) note_unused_result(advice, state_->index);
  if (advice.saturated) advice.replicas = replicas_to_keep_up(advice.question, *this);
  if (auto note = overfull_day_note(advice)) advice.notes.push_back(std::move(*note));
  return advice;
}

Advice Advisor::estimate(const Question& question) const {
  return state_->answer(question, Inquiry(question, state_->index));
}

const physics::FittedPhysics& Advisor::fitted_physics() const {
  return state_->index.fitted_physics();
}

Ranking Advisor::rank(const Question& question, const std::vector<Precision>& precisions,
                      const RankingOptions& options) const {
  const std::vector<Engine> engines = engines_by_likelihood(question, state_->index);
  const Arms arms = ranked_formats(question, precisions, engines, state_->index);
  const bool engines_compete = !precisions.empty() && !options.precisions_are_loose;
  std::vector<Ranking> contests;
  Question one = question;
  for (const Arms& rivals : engines_compete ? std::vector{arms} : split_by_engine(arms, engines)) {
    Ranking& contest = contests.emplace_back();
    for (const auto& [engine, precision] : rivals) {
      one.engine = engine_named(engine);
      one.precision = precision;
      Advice& advice = contest.emplace_back(advise(one));
      if (advice.is_baseline()) make_baseline_entry(advice);
    }
    choose_pick(contest);
    if (!options.ranks_every_engine && has_pick_that_fits(contest)) break;
  }
  Ranking ranking = join_contests(std::move(contests), fitted_physics());
  if (question.engine.empty() && !ranking.empty())
    note_result_in_other_engine(ranking.front(), state_->index);
  return ranking;
}

Engine Advisor::likeliest_engine(const Question& question) const {
  return engines_by_likelihood(question, state_->index).front();
}

Figures Advisor::baseline(const Question& question) const {
  Question one = question;
  one.precision = kFp16;
  return estimate(one).quantized;
}

std::vector<Crossover> Advisor::crossovers(const Question& question) const {
  std::vector<Crossover> found;
  std::vector<const Series*> sources;
  for (const auto& [key, comparison_group] : state_->index.comparison_groups()) {
    if (key.mixture_of_experts || (!question.engine.empty() && key.engine != question.engine))
      continue;
    for (const Series& series : comparison_group.series()) {
      if (!is_wanted(question, series)) continue;
      for (const std::string& precision : wanted_precisions(question, key.engine, series)) {
        auto crossover = find_crossover(series, precision, question.batch_size);
        if (!crossover) continue;
        crossover->engine = key.engine;
        sources.push_back(&series);
        found.push_back(std::move(*crossover));
      }
    }
  }
  // With many stored rows each interval needs a model of its own, and fitting those is most of the
  // work.
  run_in_parallel(found.size(),
                  [&](std::size_t at) { add_uncertainty(found[at], *sources[at], state_->index); });
  std::ranges::stable_sort(found, {}, [](const Crossover& each) {
    return std::tie(each.gpu_model, each.engine, each.precision);
  });
  return found;
}

std::optional<double> Advisor::crossover_threshold_b(const Measurement& row) const {
  const Conditions& of = row.conditions;
  if (!Precision(row.comparison.baseline).is_16_bit() || row.has_flag(kSyntheticFlag) ||
      !in_precision_alone(row.comparison.differs_in) || model_named(of.model).mixture_of_experts) {
    return std::nullopt;
  }
  const Card card = card_named(of.gpu_model, of.gpu_arch);
  const ComparisonGroup* comparison_group = state_->index.find_comparison_group(
      comparison_group_key(engine_named(of.engine), of.precision, card, false, workload_band(of)));
  if (comparison_group == nullptr) return std::nullopt;
  for (const Series& series : comparison_group->series()) {
    if (series.card->id != card.id || series.stack_id != of.stack_id) continue;
    if (const auto found = find_crossover(series, of.precision, of.batch_size))
      return found->threshold_b;
  }
  return std::nullopt;
}

}  // namespace ecocompute
