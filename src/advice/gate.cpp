#include "advice/gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "advice/comparisons/scope.hpp"
#include "advice/physics_answer.hpp"
#include "model/stack.hpp"
#include "model/wall.hpp"

namespace ecocompute {
namespace {

/// Wider than a measured answer's: 7.6 billion may be the model that a table calls 7.
constexpr double kSameConfiguration = 0.1;
/// A card that draws this share of its power limit is held back by it.
constexpr double kNearLimit = 0.97;

/// At the wall, if the question gives the host's power and the row has both speeds.
double measured_change(const Measurement& row, const Question& question) {
  if (!question.host_watts || !row.tokens_per_s || !row.comparison.baseline_tokens_per_s) {
    return row.comparison.delta_percent.value();
  }
  return percent_change(
      with_host(*row.joules_per_token, 1 / *row.tokens_per_s, *question.host_watts) /
      with_host(*row.baseline_joules_per_token(), 1 / *row.comparison.baseline_tokens_per_s,
                *question.host_watts));
}

/// The row that measured the highest cost for this configuration.
const Measurement* measured_cost(const Question& question, bool engine_is_named,
                                 const EvidenceIndex& index) {
  ComparisonRows same;
  for (const ComparisonRow& row : index.rows()) {
    if (row.scenario.batch_size == question.batch_size &&
        row.scenario.band == workload_band(question) &&
        row.scenario.precision == question.precision &&
        is_asked_card(question.card, *row.scenario.card) &&
        (!engine_is_named || row.seen->conditions.engine == question.engine)) {
      same.push_back(&row);
    }
  }
  // A name that means no measured stack rules none out.
  const auto unnamed = [&](const ComparisonRow* row) {
    return !names_stack(question.stack, row->seen->conditions.stack_id,
                        row->seen->conditions.versions);
  };
  const bool narrowed = !question.stack.empty() && !std::ranges::all_of(same, unnamed);
  const Measurement* worst = nullptr;
  for (const ComparisonRow* row : same) {
    if (measured_change(*row->seen, question) >
            (worst != nullptr ? measured_change(*worst, question) : 0) &&
        has_size(*row, question.params_b, kSameConfiguration) && !(narrowed && unnamed(row))) {
      worst = row->seen;
    }
  }
  return worst;
}

/// What speaks against quantizing though the answer's own figures may not show it, as a clause.
std::optional<std::string> find_objection(const Advice& advice, bool engine_is_named,
                                          const EvidenceIndex& index) {
  const Question& question = advice.question;
  if (const Measurement* cost = question.is_batch_against_16_bits()
                                    ? measured_cost(question, engine_is_named, index)
                                    : nullptr) {
    return fmt::format("it was measured to cost {:+.1f}%{} on the stack {}{}",
                       measured_change(*cost, question), question.host_watts ? " at the wall" : "",
                       cost->conditions.stack_id,
                       question.stack.empty() ? "; name yours with --stack" : "");
  }
  // Physics knows little of transformers, and nothing of how its kernels take a limit.
  if (question.power_limit_w && question.engine == kTransformers &&
      advice.basis == Basis::predicted &&
      advice.baseline.watts() > kNearLimit * question.cards * *question.power_limit_w)
    return "it was not measured in transformers under a power limit that slows the baseline";
  if (is_fixed_in_mxfp4(question, question.engine) && !question.baseline.is_16_bit() &&
      advice.basis != Basis::measured)
    return "all of this model's files keep their experts in MXFP4";
  return std::nullopt;
}

void describe_quality(const Advice& advice, Contender& contender) {
  // Another model's perplexity can meet the asker's own limit, but the ceiling is for this one.
  if (!advice.perplexity_is_of_another_model || advice.question.max_perplexity_increase)
    contender.perplexity_delta_percent = advice.perplexity_delta_percent;
  contender.divergence = advice.divergence;
  if (advice.answers) contender.accuracy_interval = advice.answers->accuracy_interval;
  if (const auto& typical = advice.typical_quality_loss)
    contender.typical_loss = {typical->perplexity_percent, typical->kl_divergence};
}

void describe_fit(const Advice& advice, Contender& contender) {
  const Question& question = advice.question;
  const Memory& memory = advice.memory;
  if (memory.fits != false) return;
  contender.does_not_fit = fmt::format("its weights and its KV cache do not fit the card{}",
                                       question.cards == 1 ? "" : "s");
  contender.offloaded = memory.runs();
  contender.has_run_there =
      advice.is_own_measurement && memory.offloaded_gb == 0 && !question.leaves_less_room();
}

}  // namespace

Contender as_contender(const Advice& advice) {
  const Question& question = advice.question;
  Contender contender{
      .name = question.precision.name,
      .precision = question.precision,
      .baseline_name = question.baseline.name,
      .baseline = question.baseline,
      .is_baseline = advice.is_baseline(),
      .has_evidence = advice.basis != Basis::none,
      .card = {advice.delta_percent, advice.confidence_interval, advice.card_saving_is_unproven},
      .cannot_run = advice.cannot_run,
      .keeps_up = !advice.saturated,
      .objection = advice.objection,
      .shape_is_guessed = question.model.shape == Shape::guessed && !question.model.name.empty() &&
                          !question.size_was_given && !advice.is_own_measurement};
  if (question.host_watts) {
    const WallFigures wall = advice.wall.value_or(WallFigures());
    contender.wall = {wall.delta_percent, wall.confidence_interval, advice.wall_saving_is_unproven};
  }
  // The user's own run shows that the model takes those prompts, but not that it takes more.
  contender.context_is_beyond_model =
      question.context_is_beyond_model() && (question.context_length || !advice.is_own_measurement);
  describe_quality(advice, contender);
  describe_fit(advice, contender);
  return contender;
}

std::optional<std::string> objection_to_picking(const Advice& advice) {
  const bool is_overruled =
      advice.is_own_measurement && advice.decision.verdict == EnergyVerdict::saves;
  return is_overruled ? std::nullopt : advice.objection;
}

QualityLimits quality_limits(const Question& question) {
  return {question.max_perplexity_increase, question.max_kl_divergence};
}

void conclude(Advice& advice) {
  add_wall_figures(advice);
  advice.decision = decide(as_contender(advice), quality_limits(advice.question));
}

void conclude_against_evidence(Advice& advice, bool engine_is_named, const EvidenceIndex& index) {
  conclude(advice);
  // The search reads every row, and only a saving needs it.
  if (advice.decision.verdict != EnergyVerdict::saves) return;
  if (!advice.objection) advice.objection = find_objection(advice, engine_is_named, index);
  conclude(advice);
}

namespace {

/// A comparison, in the terms that the host's power is added to.
struct CardComparison {
  double baseline_watts = 0;
  double energy_ratio = 1;
  double time_ratio = 1;
};

std::optional<CardComparison> card_comparison(const Advice& advice) {
  const auto baseline_watts = advice.baseline.watts();
  if (!advice.delta_percent || !baseline_watts || !advice.quantized.tokens_per_s) return {};
  // Arrivals at a set rate keep the host on for as long with either format.
  const double time_ratio = advice.question.rate && !advice.saturated
                                ? 1
                                : *advice.baseline.tokens_per_s / *advice.quantized.tokens_per_s;
  return CardComparison{*baseline_watts, as_ratio(*advice.delta_percent), time_ratio};
}

std::optional<WallFigures> wall_figures(const Advice& advice,
                                        const std::optional<CardComparison>& card) {
  const auto& host_watts = advice.question.host_watts;
  const auto& [joules, speed] = advice.quantized;
  if (!host_watts || !joules || !speed) return std::nullopt;
  WallFigures wall{with_host(*joules, 1 / *speed, *host_watts)};
  if (!card || !advice.confidence_interval) return wall;

  const double host_share = *host_watts / (*host_watts + card->baseline_watts);
  const auto change = [&](double energy_ratio, double time_error) {
    return percent_change(std::lerp(energy_ratio, card->time_ratio * time_error, host_share));
  };
  // What moves the energy between one machine and the next mostly moves the time, so the time is
  // taken to err as far as the energy and in the same direction, or further where it is modelled.
  const double low = as_ratio(advice.confidence_interval->low);
  const double high = as_ratio(advice.confidence_interval->high);
  const double modelled = std::exp(advice.modelled_speed_half_width);
  Interval time_error{std::min(low / card->energy_ratio, 1 / modelled),
                      std::max(high / card->energy_ratio, modelled)};
  if (advice.question.rate && !advice.saturated) time_error = {1, 1};
  wall.delta_percent = change(card->energy_ratio, 1);
  wall.confidence_interval = {change(low, time_error.low), change(high, time_error.high)};
  return wall;
}

}  // namespace

void add_wall_figures(Advice& advice) {
  const auto card = card_comparison(advice);
  advice.break_even_host_watts =
      card ? break_even_host_watts(card->baseline_watts, card->energy_ratio, card->time_ratio)
           : std::nullopt;
  advice.wall = wall_figures(advice, card);
}

}  // namespace ecocompute
