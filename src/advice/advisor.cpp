#include "advice/advisor.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "advice/estimate.hpp"
#include "advice/firm_evidence.hpp"
#include "advice/gate.hpp"
#include "advice/scope.hpp"
#include "record/stack_id.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kMostEvidenceShown = 40;

void add_memory(Advice& advice) {
  const Question& question = advice.question;
  const ModelFacts& facts = question.facts;
  const double params_b = facts.params_b == question.params_b
                              ? facts.counted_params_b.value_or(question.params_b)
                              : question.params_b;
  advice.memory = memory_for(params_b, question.precision, question.card);
  advice.baseline_memory = memory_for(params_b, kFp16, question.card);
}

bool is_wanted(const Question& question, const Series& series) {
  return is_asked_card(question.card, *series.card) &&
         (question.stack.empty() ||
          names_stack(question.stack, series.stack_id, series.rows[0].seen->versions));
}

std::set<std::string> wanted_precisions(const Question& question, const std::string& engine,
                                        const Series& series) {
  if (!question.precision.empty()) return {canonical_precision(question.precision, engine)};
  std::set<std::string> precisions;
  for (const Row& row : series.rows) precisions.insert(row.seen->precision);
  return precisions;
}

Advice advice_from(const EvidenceIndex& index, const Question& question) {
  Advice advice{.question = question};
  settle_engine(advice.question, index);
  const Scope scope = scope_of(advice.question, index);
  advice.question.facts.mixture_of_experts = scope.model.active_b < scope.model.params_b;
  advice.stack_id = scope.stack_id;
  advice.notes = scope.notes;
  add_memory(advice);
  add_perplexity(advice, scope, index);
  if (scope.regime != nullptr) add_energy(advice, scope, index);
  advice.recommendation = recommend(advice.confidence_interval);
  advice.lock = reason_to_lock(advice, !question.engine.empty(), index);

  const Rows rows = rows_to_show(advice.question, scope);
  const std::size_t shown = std::min(rows.size(), kMostEvidenceShown);
  for (std::size_t i = 0; i < shown; ++i) advice.evidence.push_back(rows[i]->seen);
  advice.evidence_left_out = rows.size() - shown;
  return advice;
}

}  // namespace

/// Made when first needed; without an index if all rows are firm.
struct Advisor::FirmIndex {
  std::once_flag made;
  std::optional<EvidenceIndex> index;
};

Advisor::Advisor(std::vector<Observation> observations)
    : index_(std::make_shared<const EvidenceIndex>(std::move(observations))),
      firm_(std::make_shared<FirmIndex>()) {}

const std::vector<Observation>& Advisor::observations() const { return index_->observations(); }

std::optional<Card> Advisor::find_card(const std::string& name) const {
  if (auto card = ecocompute::find_card(name)) return card;
  const Card* card = index_->find_card(card_named(name, "").id);
  return card == nullptr ? std::nullopt : std::optional(*card);
}

Advice Advisor::advise(const Question& question) const {
  Advice advice = advice_from(*index_, question);
  if (advice.recommendation == Recommendation::quantize) hold_to_firm_evidence(question, advice);
  return advice;
}

/// Weak rows move the figures and can lock the gate, but a yes must stand without them.
void Advisor::hold_to_firm_evidence(const Question& question, Advice& advice) const {
  std::call_once(firm_->made, [&] {
    if (auto rows = firm_evidence(*index_)) firm_->index.emplace(std::move(*rows));
  });
  if (!firm_->index) return;
  const Advice firm = advice_from(*firm_->index, question);
  if (firm.lock && !advice.lock)
    advice.lock = "it rests on a single pair, or on doubted or undecided runs";
  if (firm.recommendation == Recommendation::quantize) return;
  advice.recommendation = Recommendation::uncertain;
  advice.notes.emplace_back(
      "The saving rests on a single pair, or on doubted or undecided runs, which decide nothing. "
      "Repeat the measurement; in a table, the column n says how many runs a row is the mean of.");
}

std::vector<Advice> Advisor::rank(const Question& question) const {
  std::set<std::pair<std::string_view, std::string_view>> arms;
  for (const Row& row : index_->rows()) {
    if (question.engine.empty() || question.engine == row.seen->engine)
      arms.emplace(row.seen->engine, row.seen->precision);
  }
  std::vector<Advice> ranking;
  Question one = question;
  for (const auto& [engine, precision] : arms) {
    one.engine = engine;
    one.precision = precision;
    ranking.push_back(advise(one));
  }
  std::ranges::stable_sort(ranking, {}, [](const Advice& advice) {
    return std::pair(std::string_view(advice.question.engine),
                     advice.delta_percent.value_or(HUGE_VAL));
  });
  return ranking;
}

Figures Advisor::baseline(const Question& question) const {
  const Setting setting{
      .card = &question.card,
      .stack_id = question.stack,
      .model = shape_of(question.facts, question.params_b, question.facts.mixture_of_experts),
      .batch_size = question.batch_size,
      .band = band_of(question)};
  return index_->baseline_figures(question.engine.empty() ? "transformers" : question.engine,
                                  setting);
}

std::vector<Crossover> Advisor::crossovers(const Question& question) const {
  std::vector<Crossover> found;
  for (const auto& [key, regime] : index_->regimes()) {
    if (key.mixture_of_experts || (!question.engine.empty() && key.engine != question.engine))
      continue;
    for (const Series& series : regime.series()) {
      if (!is_wanted(question, series)) continue;
      for (const std::string& precision : wanted_precisions(question, key.engine, series)) {
        auto crossover = find_crossover(series, precision, question.batch_size);
        if (!crossover) continue;
        crossover->engine = key.engine;
        add_interval(*crossover, regime, series);
        found.push_back(std::move(*crossover));
      }
    }
  }
  std::ranges::stable_sort(found, {}, [](const Crossover& each) {
    return std::tie(each.gpu_model, each.engine, each.precision);
  });
  return found;
}

std::optional<double> Advisor::crossover_threshold_b(const Observation& observation) const {
  if (!is_16_bit(observation.baseline) || observation.has_flag(kSyntheticFlag) ||
      !record::in_precision_alone(observation.differs_in) ||
      facts_from_name(observation.model).mixture_of_experts) {
    return std::nullopt;
  }
  const Card card = card_named(observation.gpu_model, observation.gpu_arch);
  const Regime* regime = index_->find_regime(
      regime_key(observation.engine, observation.precision, card, false, band_of(observation)));
  if (regime == nullptr) return std::nullopt;
  for (const Series& series : regime->series()) {
    if (series.card->id != card.id || series.stack_id != observation.stack_id) continue;
    if (const auto found = find_crossover(series, observation.precision, observation.batch_size))
      return found->threshold_b;
  }
  return std::nullopt;
}

}  // namespace ecocompute
