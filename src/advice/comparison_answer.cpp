#include "advice/comparison_answer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "catalog/engine.hpp"

namespace ecocompute {
namespace {

/// Split over cards or spilled to the host, a model runs in a way that the tables do not cover.
constexpr double kTooLargeModelSd = 0.3;

/// Lengths or a number of cards that nobody measured may undo the whole effect, so the interval
/// then reaches this far past zero, in log ratio.
constexpr double kOtherWorkloadMargin = 0.1;

double to_percent(double log_ratio) { return percent_change(std::exp(log_ratio)); }

void widen(Interval& interval, double middle, double half_width) {
  interval = {std::min(interval.low, middle - half_width),
              std::max(interval.high, middle + half_width)};
}

/// Whether the model does not fit, and nobody has measured that size on this kind of card either.
bool is_too_large(const Advice& advice, const Scope& scope) {
  const Question& question = advice.question;
  const auto has_the_size = [&](const Series& series) {
    return series.card->id == question.card.id &&
           std::ranges::any_of(series.rows, [&](const ComparisonRow& row) {
             return has_size(row, question.params_b);
           });
  };
  return advice.memory.fits == false &&
         std::ranges::none_of(scope.comparison_group->series(), has_the_size);
}

Scenario scenario_on_stack(std::string_view stack_id, const Question& question,
                           const Scope& scope) {
  const bool own = std::ranges::any_of(scope.comparison_group->series(), [&](const Series& series) {
    return series.stack_id == stack_id && series.card->id == question.card.id &&
           std::ranges::any_of(series.rows,
                               [](const ComparisonRow& row) { return row.scenario.own; });
  });
  return {&question.card,      stack_id, &scope.model,           question.precision.name,
          question.batch_size, own,      workload_band(question)};
}

double mean_joules(const ComparisonRows& rows) {
  const auto energy = [](const Measurement& row) { return row.joules_per_token->value(); };
  return weighted_geometric_mean(rows, energy).value_or(0);
}

Figures measured_baseline(const ComparisonRows& rows) {
  const auto speed = [](const Measurement& row) { return row.comparison.baseline_tokens_per_s; };
  return {Joules(mean_joules(rows) / std::exp(mean_log_ratio(rows))),
          weighted_geometric_mean(rows, speed)};
}

void take_measured(Advice& advice, const ComparisonRows& rows) {
  const auto speed = [](const Measurement& row) { return row.tokens_per_s; };
  advice.quantized = {Joules(mean_joules(rows)), weighted_geometric_mean(rows, speed)};
  advice.baseline = measured_baseline(rows);
  advice.n = count_runs(rows);
  if (rows[0]->seen->comparison.baseline == kBf16) advice.question.baseline = kBf16;
}

/// The rows of the same model, size and owner that are not averaged into the answer only because
/// their conditions differ.
ComparisonRows unlike_rows(const StackView& view) {
  ComparisonRows rows = view.nearest;
  const ComparisonRow& used = *view.direct[0];
  std::erase_if(rows, [&](const ComparisonRow* row) {
    return row->scenario.own != used.scenario.own ||
           row->scenario.model->key != used.scenario.model->key ||
           !has_size(*row, used.scenario.params_b()) || may_pool(*row, used);
  });
  return rows;
}

void explain(Advice& advice, const Scope& scope, const StackView* answering) {
  const Question& question = advice.question;
  if (advice.basis == Basis::measured) {
    const ComparisonRow& row = *answering->direct[0];
    if (question.model.key != row.scenario.model->key && !row.seen->conditions.model.empty()) {
      advice.notes.push_back(essential_note(
          fmt::format("It was measured on {}, and other models of that size differ somewhat.",
                      row.seen->conditions.model),
          "It was measured on another model of this size, and yours may differ somewhat."));
    }
    const Conditions& seen = row.seen->conditions;
    const bool other_lengths =
        seen.prompt_tokens.value_or(question.prompt_tokens) != question.prompt_tokens ||
        (seen.tokens.value_or(question.tokens) != question.tokens && seen.window != "differenced");
    if (!unlike_rows(*answering).empty()) {
      const std::string conditions = conditions_text(seen);
      advice.notes.push_back(
          fmt::format("Results under other conditions are not averaged in. The figure is for {}.",
                      conditions.empty() ? "unrecorded conditions" : conditions));
    } else if (other_lengths) {
      advice.notes.push_back(fmt::format("It was measured with {}.", workload_text(seen)));
    }
  }
  if (scope.stack_id.empty() && !scope.stacks.empty()) {
    advice.notes.push_back(background_note(
        fmt::format("The interval allows for any library versions. Name yours with {}.",
                    question.spell_setting("stack"))));
  } else if (scope.stacks.empty() && question.stack.empty()) {
    advice.notes.push_back(background_note(
        "Nobody has measured this card at this batch, so other cards give the figures."));
  }
  if (question.engine == kTransformers && question.precision.is_fp8()) {
    advice.notes.push_back(fmt::format(
        "This is torchao's FP8 in transformers. For a server's FP8, name the server with {}.",
        question.spell_setting("engine")));
  }
}

/// How much physics expects the asked lengths and cards to move the log ratio, where only the usual
/// workload was measured.
double workload_shift(const Question& question, const Scope& scope, const PhysicsAnswer& modelled,
                      const physics::FittedPhysics& fitted_physics) {
  if (!scope.other_workload ||
      scope.comparison_group->series()[0].rows[0].scenario.band != WorkloadBand())
    return 0;
  Question usual = question;
  usual.prompt_tokens = kUsualPromptTokens;
  usual.tokens = kUsualTokens;
  usual.cards = 1;
  return modelled.log_ratio() - PhysicsAnswer(usual, scope.stack_id, fitted_physics).log_ratio();
}

}  // namespace

void answer_from_comparisons(const Inquiry& inquiry, Basis basis, Advice& advice) {
  const Question& question = advice.question;
  const Scope& scope = inquiry.scope;
  const StackView* answering = inquiry.stack;
  const PhysicsAnswer& modelled = inquiry.modelled;
  const physics::FittedPhysics& fitted_physics = inquiry.index.fitted_physics();
  advice.notes = scope.notes;
  const bool shares_baseline = basis != Basis::measured && advice.baseline.joules_per_token;
  const bool at_size = answering != nullptr && !answering->direct.empty();
  const double extra_sd = is_too_large(advice, scope) ? kTooLargeModelSd : 0;
  const bool any_stack = scope.stack_id.empty();

  LogEstimate estimate;
  if (modelled.prefers_physics() && any_stack) {
    estimate = {modelled.log_ratio(), modelled.ratio_half_width()};
  } else {
    estimate = scope.comparison_group->estimate(scenario_on_stack(scope.stack_id, question, scope),
                                                extra_sd);
  }
  Interval interval{estimate.mean - estimate.half_width, estimate.mean + estimate.half_width};
  if (answering != nullptr && any_stack && !modelled.prefers_physics()) {
    estimate = scope.comparison_group->estimate(
        scenario_on_stack(answering->series->stack_id, question, scope), extra_sd);
  }
  if (at_size) estimate.mean = mean_log_ratio(answering->direct);
  estimate.mean += workload_shift(question, scope, modelled, fitted_physics);
  widen(interval, estimate.mean, estimate.half_width);
  for (const StackView& view : scope.stacks) {
    // The asker's stack may be any of them.
    if (any_stack && !view.direct.empty()) widen(interval, mean_log_ratio(view.direct), 0);
  }
  if (at_size) {
    // The asker's power limit or thermal mode may also be that of any row with the same lengths.
    for (const ComparisonRow* row : unlike_rows(*answering)) {
      if (workload_text(row->seen->conditions) ==
          workload_text(answering->direct[0]->seen->conditions))
        widen(interval, row->log_ratio, 0);
    }
  }
  if (scope.other_workload) widen(interval, 0, kOtherWorkloadMargin);

  advice.basis = basis;
  advice.delta_percent = to_percent(estimate.mean);
  advice.confidence_interval = {to_percent(interval.low), to_percent(interval.high)};
  if (basis == Basis::measured) take_measured(advice, answering->direct);
  const bool other_stack = answering != nullptr && any_stack;
  modelled.complete(
      advice, other_stack ? PhysicsAnswer(question, answering->series->stack_id, fitted_physics)
                          : modelled);
  // The stack that lends its baseline may be much slower than the asker's.
  if (shares_baseline) modelled.allow_for_own_figures(advice);
  explain(advice, scope, answering);
}

Figures baseline_on_stack(const Inquiry& inquiry, Basis basis) {
  Figures figures = basis == Basis::measured ? measured_baseline(inquiry.stack->direct) : Figures();
  if (figures.tokens_per_s) return figures;
  const std::string_view stack_id = inquiry.stack->series->stack_id;
  const Figures modelled =
      PhysicsAnswer(inquiry.question, stack_id, inquiry.index.fitted_physics()).baseline_figures();
  if (!figures.joules_per_token) figures.joules_per_token = modelled.joules_per_token;
  figures.tokens_per_s = modelled.tokens_per_s;
  hold_to_power_limit(figures, inquiry.question);
  return figures;
}

void answer_from_same_question(const Inquiry& inquiry, Advice& advice) {
  const Measurement& row = *inquiry.same_question;
  const PhysicsAnswer& modelled = inquiry.modelled;
  const double log_ratio = std::log(energy_ratio(row));
  Interval interval{log_ratio, log_ratio};
  widen(interval, log_ratio, modelled.ratio_half_width());
  const Interval stated =
      row.comparison.confidence_interval.value_or(Interval{HUGE_VAL, -HUGE_VAL});
  advice.basis = Basis::measured;
  advice.delta_percent = row.comparison.delta_percent;
  advice.confidence_interval = {std::min(to_percent(interval.low), stated.low),
                                std::max(to_percent(interval.high), stated.high)};
  advice.n = row.n;
  advice.stack_id = row.conditions.stack_id;
  advice.quantized = {row.joules_per_token, row.tokens_per_s};
  advice.baseline = {row.baseline_joules_per_token(), row.comparison.baseline_tokens_per_s};
  modelled.complete(advice, modelled);
}

}  // namespace ecocompute
