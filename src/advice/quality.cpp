#include "advice/quality.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "advice/gate.hpp"
#include "catalog/name_cache.hpp"
#include "evidence/quality_loss.hpp"
#include "model/decision.hpp"
#include "model/verdict.hpp"

namespace ecocompute {
namespace {

/// A name's size is rounded, or leaves out the embeddings: gemma-7b has 8.5 billion weights.
constexpr double kSizeInNameWithin = 0.25;

/// How a row's model relates to the asked one, from the loosest to the closest.
enum class Kinship {
  /// Only a size was asked for, and the model has that size.
  same_size,
  /// Only a size was asked for, and the user's own results for this model give the energy.
  stands_in,
  /// The asked name leaves open which fine-tune it means.
  fine_tune,
  same_name
};

struct QualityRow {
  const Measurement* seen = nullptr;
  Kinship kinship = Kinship::same_name;

  auto rank() const { return std::pair(seen->own(), kinship); }
  /// What the user measured is taken to be what they ask about, unless only its size matches.
  bool is_of_asked_model() const {
    return kinship == Kinship::same_name || (seen->own() && kinship != Kinship::same_size);
  }
};

/// A bare width such as INT8 is another format in each engine, and so is a name that we do not
/// know.
bool is_same_in_every_engine(const Precision& precision) {
  return precision.is_recognized() && precision != kInt8;
}

bool has_about_the_size(const Measurement& row, double params_b) {
  return size_distance(row.conditions.params_b.value_or(params_b), params_b) <= kSizeInNameWithin;
}

void add_rows_of_name(const Inquiry& inquiry, std::vector<QualityRow>& found) {
  const Question& question = inquiry.question;
  const std::string asked = model_identity(question.model.name);
  for (const auto& [name, model] : inquiry.index.quality().rows_at(question.precision)) {
    const bool same = model.identity == asked;
    if (asked.empty() || !(same || model.identity.starts_with(asked + "-"))) continue;
    // "Phi-4" begins the name of Phi-4-mini too, which is another model.
    if (!same && model_named(name).key != question.model.key) continue;
    for (const Measurement* row : model.rows) {
      if (has_about_the_size(*row, question.params_b))
        found.push_back({row, same ? Kinship::same_name : Kinship::fine_tune});
    }
  }
}

/// Where only a size is asked for, quality comes from the comparisons that give the energy.
void add_rows_of_size(const Inquiry& inquiry, std::vector<QualityRow>& found) {
  const Question& question = inquiry.question;
  const ComparisonRow* stand_in = inquiry.scope.stand_in;
  if (stand_in != nullptr && stand_in->scenario.card->id != question.card.id) stand_in = nullptr;
  const bool own_stands_in = stand_in != nullptr && stand_in->seen->own();
  NameCache names;
  const auto has_size = [&](std::optional<double> size) {
    return size && size_distance(*size, question.params_b) <= kSameSize;
  };
  for (const auto& [name, model] : inquiry.index.quality().rows_at(question.precision)) {
    for (const Measurement* row : model.rows) {
      const Conditions& of = row->conditions;
      if (!of.params_b || !has_about_the_size(*row, question.params_b)) continue;
      if (own_stands_in && name == stand_in->seen->conditions.model &&
          !are_different_sizes(of.params_b, stand_in->seen->conditions.params_b)) {
        found.push_back({row, Kinship::stands_in});
      } else if (row->compares_energy() && may_inform_advice(row->flags) &&
                 (has_size(of.params_b) || has_size(names.model(of.model).params_b)) &&
                 (stand_in == nullptr ||
                  names.model(of.model).key == stand_in->scenario.model->key)) {
        found.push_back({row, Kinship::same_size});
      }
    }
  }
}

std::vector<QualityRow> rows_of_asked_model(const Inquiry& inquiry) {
  const Question& question = inquiry.question;
  std::vector<QualityRow> found;
  if (is_synthetic(question.model.name)) return found;
  (question.model.name.empty() ? add_rows_of_size : add_rows_of_name)(inquiry, found);
  if (!is_same_in_every_engine(question.precision)) {
    std::erase_if(found, [&](const QualityRow& row) {
      return row.seen->conditions.engine != question.engine;
    });
  }
  return found;
}

/// The row that speaks for one figure, and the least loss among the rows of its rank.
struct WorstRow {
  QualityRow row;
  double loss = 0;
  double least_loss = 0;
};

std::optional<WorstRow> find_worst(const std::vector<QualityRow>& rows,
                                   std::optional<double> (*loss_in)(const Measurement&)) {
  std::optional<WorstRow> worst;
  for (const QualityRow& row : rows) {
    const auto loss = loss_in(*row.seen);
    if (!loss) continue;
    if (!worst || row.rank() > worst->row.rank()) {
      worst = {row, *loss, *loss};
    } else if (row.rank() == worst->row.rank()) {
      worst->least_loss = std::min(worst->least_loss, *loss);
      if (*loss >= worst->loss) worst = {row, *loss, worst->least_loss};
    }
  }
  return worst;
}

/// Divergence is scored on half of a text's tokens.
bool is_of_short_text(const Measurement& row) {
  const Divergence& divergence = *row.comparison.divergence;
  return divergence.method == DivergenceMethod::exact && divergence.tokens &&
         2 * *divergence.tokens < kFewestTokensForAdvice;
}

std::optional<double> rise_in_perplexity(const Measurement& row) {
  if (row.has_flag(kSuspectPerplexity) || is_of_short_text(row)) return std::nullopt;
  return row.comparison.perplexity_delta_percent;
}

std::optional<double> exact_divergence(const Measurement& row) {
  const Divergence& divergence = *row.comparison.divergence;
  if (divergence.method != DivergenceMethod::exact || is_of_short_text(row)) return std::nullopt;
  return divergence.kl_divergence;
}

/// The fall in accuracy that the row is sure of, in points.
std::optional<double> sure_fall_in_accuracy(const Measurement& row) {
  const auto& interval = row.answers->accuracy_interval;
  return interval ? std::optional(-interval->high) : std::nullopt;
}

/// Says so if the user's own results are further apart than two scorings of one file would be.
void note_disagreement(const std::optional<WorstRow>& worst, const char* figure, double noticeable,
                       Advice& advice) {
  if (!worst || !worst->row.seen->own() || worst->loss - worst->least_loss < noticeable) return;
  advice.notes.push_back(fmt::format(
      "Your results give {} from {:.3g} to {:.3g}, as files and texts differ. The worst counts; "
      "`ecocompute forget` removes a session.",
      figure, worst->least_loss, worst->loss));
}

void add_measured_quality(std::vector<QualityRow> rows, Advice& advice) {
  // A loss against quantized weights understates the loss against 16 bits.
  std::erase_if(rows, [](const QualityRow& row) {
    return !Precision(row.seen->comparison.baseline).is_unquantized();
  });
  const auto perplexity = find_worst(rows, rise_in_perplexity);
  if (perplexity) {
    advice.perplexity_delta_percent = perplexity->loss;
    advice.perplexity_model = perplexity->row.seen->conditions.model;
    advice.perplexity_is_of_another_model = !perplexity->row.is_of_asked_model();
  }
  note_disagreement(perplexity, "a rise in perplexity, in percent,", 1, advice);

  std::erase_if(rows, [](const QualityRow& row) { return !row.is_of_asked_model(); });
  const auto divergence = find_worst(rows, exact_divergence);
  if (divergence) advice.divergence = *divergence->row.seen->comparison.divergence;
  note_disagreement(divergence, "a KL divergence", 0.01, advice);
  // A table's doubt may be that the whole run failed, whereas a session's is about energy alone.
  const auto is_doubted = [](const std::optional<WorstRow>& worst) {
    const Measurement* row = worst ? worst->row.seen : nullptr;
    return row != nullptr && row->is_withheld() && row->source.coverage == Coverage::separate;
  };
  if ((advice.question.max_perplexity_increase && is_doubted(perplexity)) ||
      (advice.question.max_kl_divergence && is_doubted(divergence))) {
    advice.objection = "its quality was measured in a run that is not trusted";
  }
  if (const auto accuracy = find_worst(rows, sure_fall_in_accuracy))
    advice.answers = *accuracy->row.seen->answers;
}

/// The user's newest answers of this model and baseline that pass `test`; null if there are none.
const Answers* newest_answers(const std::vector<QualityRow>& rows, const Question& question,
                              const std::function<bool(const Measurement&)>& test) {
  const Measurement* newest = nullptr;
  for (const QualityRow& row : rows) {
    const Measurement& seen = *row.seen;
    if (seen.answers && seen.own() && row.is_of_asked_model() &&
        question.baseline.counts_as(seen.comparison.baseline) &&
        (newest == nullptr || &seen > newest) && test(seen)) {
      newest = &seen;
    }
  }
  return newest == nullptr ? nullptr : &*newest->answers;
}

/// A token that costs less saves nothing if the answers grow longer. Their energy on the asked card
/// speaks first, and else their length on any.
std::optional<std::string> objection_from_answers(const std::vector<QualityRow>& rows,
                                                  const Advice& advice) {
  const Question& question = advice.question;
  NameCache names;
  const Answers* metered = newest_answers(rows, question, [&](const Measurement& seen) {
    return seen.answers->delta_percent && !seen.is_withheld() &&
           is_asked_card(question.card, names.card(seen.conditions.gpu_model));
  });
  if (metered != nullptr) {
    if (verdict_of(metered->confidence_interval) == EnergyVerdict::saves) return std::nullopt;
    return fmt::format("on your own prompts it showed no clear saving per answer ({:+.1f}%)",
                       *metered->delta_percent);
  }
  const Answers* counted = newest_answers(rows, question, [](const Measurement& seen) {
    return seen.answers->tokens_delta_percent.has_value();
  });
  if (counted == nullptr || !advice.confidence_interval) return std::nullopt;
  const double growth = *counted->tokens_delta_percent;
  if (growth <= 0 || as_ratio(growth) * as_ratio(advice.confidence_interval->high) < 1)
    return std::nullopt;
  return fmt::format(
      "on your own prompts it wrote {:.0f}% more tokens, which may outweigh what each one saves",
      growth);
}

/// A perplexity or an accuracy against a quantized baseline can clear no format. But where that is
/// the asked baseline, what failed in its session fails here too.
std::optional<std::string> objection_from_same_baseline(const std::vector<QualityRow>& rows,
                                                        const Question& question) {
  if (question.baseline.is_unquantized()) return std::nullopt;
  for (const QualityRow& row : rows) {
    const Measurement& seen = *row.seen;
    if (!row.is_of_asked_model() || !question.baseline.counts_as(seen.comparison.baseline))
      continue;
    const Contender scored{.perplexity_delta_percent = rise_in_perplexity(seen),
                           .accuracy_interval = seen.answers->accuracy_interval};
    if (auto fault = find_measured_fault(scored, quality_limits(question))) return fault;
  }
  return std::nullopt;
}

}  // namespace

void add_quality(const Inquiry& inquiry, Advice& advice) {
  const Question& question = inquiry.question;
  advice.typical_quality_loss =
      typical_quality_loss(question.precision, question.model.at_size(question.params_b));
  std::vector<QualityRow> rows = rows_of_asked_model(inquiry);
  if (auto objection = objection_from_answers(rows, advice))
    advice.objection = std::move(objection);
  if (auto objection = objection_from_same_baseline(rows, question))
    advice.objection = std::move(objection);
  add_measured_quality(std::move(rows), advice);
}

}  // namespace ecocompute
