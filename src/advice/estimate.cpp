#include "advice/estimate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "advice/crossover.hpp"

namespace ecocompute {
namespace {

/// Split over cards or spilled to the host, a model runs in a way that the tables do not cover.
constexpr double kDoubtIfTooLarge = 0.3;

/// Lengths or a count of cards that nobody measured may undo the whole effect, and go this far
/// past.
constexpr double kDoubtAtOtherWorkload = 0.1;

double to_percent(double log_ratio) { return percent_change(std::exp(log_ratio)); }

void widen(Interval& interval, double middle, double half_width) {
  interval = {std::min(interval.low, middle - half_width),
              std::max(interval.high, middle + half_width)};
}

/// The one stack whose measurements answer for this size. Several are never averaged.
const StackView* answering_stack(const Question& question, const Scope& scope) {
  if (question.card.id.empty()) return nullptr;
  const StackView* found = nullptr;
  for (const StackView& view : scope.stacks) {
    if (!view.spans_size || (!scope.stack_id.empty() && view.series->stack_id != scope.stack_id))
      continue;
    if (found != nullptr) return nullptr;
    found = &view;
  }
  return found;
}

/// For one card, unless somebody ran that size on several of them.
bool is_too_large(const Advice& advice, const Scope& scope) {
  const Question& question = advice.question;
  const auto has_the_size = [&](const Series& series) {
    return series.card->id == question.card.id &&
           std::ranges::any_of(series.rows,
                               [&](const Row& row) { return has_size(row, question.params_b); });
  };
  return advice.memory.fits == false && std::ranges::none_of(scope.regime->series(), has_the_size);
}

Setting setting_on(std::string_view stack_id, const Question& question, const Scope& scope) {
  const bool own = std::ranges::any_of(scope.regime->series(), [&](const Series& series) {
    return series.stack_id == stack_id && series.card->id == question.card.id &&
           std::ranges::any_of(series.rows, [](const Row& row) { return row.setting.own; });
  });
  return {&question.card,      stack_id, scope.model,      question.precision,
          question.batch_size, own,      band_of(question)};
}

void take_measured(Advice& advice, const Rows& rows) {
  const auto mean = [&](auto figure) { return geometric_mean_of(rows, figure); };
  const Joules joules(
      mean([](const Observation& row) { return row.joules_per_token.value(); }).value_or(0));
  advice.quantized = {joules, mean([](const Observation& row) { return row.tokens_per_s; })};
  advice.baseline = {joules / std::exp(mean_log_ratio(rows)),
                     mean([](const Observation& row) { return row.baseline_tokens_per_s; })};
  advice.n = count_runs(rows);
}

void hold_to_rated_power(Figures& figures, const Card& card) {
  if (figures.joules_per_token && card.rated_watts && figures.watts() > card.rated_watts) {
    figures.tokens_per_s = *card.rated_watts / figures.joules_per_token->value();
  }
}

void take_rough(Advice& advice, const Setting& setting, double log_ratio,
                const EvidenceIndex& index) {
  const std::string& engine = advice.question.engine;
  advice.baseline = index.baseline_figures(engine, setting);
  advice.quantized.tokens_per_s = index.quantized_speed(engine, setting);
  if (const auto& joules = advice.baseline.joules_per_token) {
    advice.quantized.joules_per_token = Joules(joules->value() * std::exp(log_ratio));
  }
  if (advice.baseline_memory.fits == false) return;
  hold_to_rated_power(advice.baseline, *setting.card);
  hold_to_rated_power(advice.quantized, *setting.card);
}

std::optional<double> crossover_of(const Question& question, const Scope& scope) {
  if (question.card.id.empty() || question.facts.mixture_of_experts) return std::nullopt;
  std::optional<double> largest;
  for (const StackView& view : scope.stacks) {
    if (!scope.stack_id.empty() && view.series->stack_id != scope.stack_id) continue;
    const auto found = find_crossover(*view.series, question.precision, question.batch_size);
    if (!found) continue;
    if (found->shape == CurveShape::always_costs || found->shape == CurveShape::ends_in_cost)
      return std::nullopt;
    largest = std::max(largest, found->threshold_b);
  }
  return largest;
}

/// Those of the same model and machine that only their conditions keep from a measured answer.
Rows unlike_rows(const StackView& view) {
  Rows rows = view.nearest;
  const Row& used = *view.direct[0];
  std::erase_if(rows, [&](const Row* row) {
    return row->setting.own != used.setting.own ||
           row->setting.model.key != used.setting.model.key ||
           !has_size(*row, used.setting.model.params_b) || may_pool(*row, used);
  });
  return rows;
}

void explain(Advice& advice, const Scope& scope, const StackView* answering) {
  const Question& question = advice.question;
  if (advice.basis == Basis::measured) {
    const Row& row = *answering->direct[0];
    if (question.facts.key != row.setting.model.key && !row.seen->model.empty()) {
      advice.notes.push_back(fmt::format(
          "Measured on {}; other models of that size differ somewhat.", row.seen->model));
    }
    const Observation& seen = *row.seen;
    const bool other_lengths =
        seen.prompt_tokens.value_or(question.prompt_tokens) != question.prompt_tokens ||
        (seen.tokens.value_or(question.tokens) != question.tokens && seen.window != "differenced");
    if (!unlike_rows(*answering).empty()) {
      const std::string conditions = conditions_text(conditions_of(seen));
      advice.notes.push_back(fmt::format(
          "Rows under other conditions are listed, and not averaged in. The figure is for: {}.",
          conditions.empty() ? "unrecorded conditions" : conditions));
    } else if (other_lengths) {
      advice.notes.push_back(fmt::format("Measured with {}.", workload_text(seen)));
    }
  }
  if (scope.stack_id.empty() && !scope.stacks.empty()) {
    advice.notes.emplace_back(
        "The interval allows for a stack that nobody has measured; --stack narrows it.");
  } else if (scope.stacks.empty() && question.stack.empty()) {
    advice.notes.emplace_back(
        "This was never measured on this card at this batch; the figures are learnt from others.");
  }
  if (question.engine == "transformers" && question.precision.starts_with("FP8")) {
    advice.notes.emplace_back(
        "This is torchao's FP8 in transformers. A server's FP8 is another thing: name it with "
        "--engine.");
  }
  if (advice.basis == Basis::measured) return;
  if (is_too_large(advice, scope)) {
    advice.notes.emplace_back(
        "The model needs several such cards, which the evidence does not cover.");
  } else if (advice.baseline_memory.fits == false && advice.memory.fits == true) {
    advice.notes.emplace_back(
        "FP16 does not fit this card, so there quantizing is what lets the model run at all.");
  }
}

bool bears_on_quality(const Row& row, const Question& question, const Scope& scope,
                      std::string_view base_name) {
  if (!row.seen->perplexity_delta_percent || row.setting.precision != question.precision ||
      row.seen->has_flag("suspect_perplexity")) {
    return false;
  }
  if (!has_size(row, question.params_b)) return false;
  // Tunes of one model lose different amounts, so the name must be that tune's or leave it open.
  if (!question.facts.key.empty()) return row.model_name.starts_with(base_name);
  const bool settled =
      scope.stand_in != nullptr && scope.stand_in->setting.card->id == question.card.id;
  return !settled || row.setting.model.key == scope.model.key;
}

}  // namespace

void add_energy(Advice& advice, const Scope& scope, const EvidenceIndex& index) {
  const Question& question = advice.question;
  const StackView* answering = answering_stack(question, scope);
  const bool at_size = answering != nullptr && !answering->direct.empty();
  const double doubt = is_too_large(advice, scope) ? kDoubtIfTooLarge : 0;

  Setting setting = setting_on(scope.stack_id, question, scope);
  LogEstimate estimate = scope.regime->estimate(setting, doubt);
  Interval interval{estimate.mean - estimate.half_width, estimate.mean + estimate.half_width};
  if (answering != nullptr && scope.stack_id.empty()) {
    setting = setting_on(answering->series->stack_id, question, scope);
    estimate = scope.regime->estimate(setting, doubt);
  }
  if (at_size) estimate.mean = mean_log_ratio(answering->direct);
  widen(interval, estimate.mean, estimate.half_width);
  for (const StackView& view : scope.stacks) {
    // The asker's stack may be any of them.
    if (scope.stack_id.empty() && !view.direct.empty())
      widen(interval, mean_log_ratio(view.direct), 0);
  }
  if (at_size) {
    // So may their power limit or thermal mode; their lengths are known.
    for (const Row* row : unlike_rows(*answering)) {
      if (workload_text(*row->seen) == workload_text(*answering->direct[0]->seen))
        widen(interval, row->log_ratio, 0);
    }
  }
  if (scope.other_workload) widen(interval, 0, kDoubtAtOtherWorkload);

  advice.basis =
      answering == nullptr || scope.other_workload ? Basis::predicted : Basis::interpolated;
  advice.delta_percent = to_percent(estimate.mean);
  advice.confidence_interval = {to_percent(interval.low), to_percent(interval.high)};
  if (!scope.other_workload) advice.crossover_threshold_b = crossover_of(question, scope);
  if (at_size && !scope.other_workload) {
    advice.basis = Basis::measured;
    take_measured(advice, answering->direct);
  } else {
    take_rough(advice, setting, estimate.mean, index);
  }
  explain(advice, scope, answering);
}

void add_perplexity(Advice& advice, const Scope& scope, const EvidenceIndex& index) {
  const std::string base_name = model_base_name(advice.question.model);
  const auto rank = [](const Row& row) {
    return std::tie(row.setting.own, row.seen->perplexity_delta_percent);
  };
  const Row* worst = nullptr;
  for (const Row& row : index.rows()) {
    if (bears_on_quality(row, advice.question, scope, base_name) &&
        (worst == nullptr || rank(row) > rank(*worst))) {
      worst = &row;
    }
  }
  if (worst == nullptr) return;
  advice.perplexity_delta_percent = worst->seen->perplexity_delta_percent;
  advice.perplexity_model = worst->seen->model;
}

}  // namespace ecocompute
