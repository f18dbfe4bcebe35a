#include "advice/candidate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "advice/long_context.hpp"
#include "core/json.hpp"

namespace ecocompute {
namespace {

/// The CUDA context, and one step's activations.
constexpr double kWorkingGb = 1;

double to_digits(double value, int digits) {
  return rounded(value, std::max(0, digits - 1 - static_cast<int>(std::floor(std::log10(value)))));
}

/// The advice's ratios applied to the common baseline, so that ranking agrees with every delta.
Figures scaled_figures(const Advice& advice, const Figures& baseline) {
  Figures figures{.tokens_per_s = advice.quantized.tokens_per_s};
  if (!advice.delta_percent || !baseline.joules_per_token) return {};
  figures.joules_per_token =
      Joules(baseline.joules_per_token->value() * (1 + (*advice.delta_percent / 100)));
  if (figures.tokens_per_s && advice.baseline.tokens_per_s && baseline.tokens_per_s) {
    *figures.tokens_per_s *= *baseline.tokens_per_s / *advice.baseline.tokens_per_s;
  }
  return figures;
}

double loaded_params_b(const Question& question) {
  const ModelFacts& facts = question.facts;
  return facts.params_b == question.params_b ? facts.counted_params_b.value_or(question.params_b)
                                             : question.params_b;
}

bool waits_for_memory(const Question& question, double weights_gb, int context, double step_s) {
  const Card* card =
      question.card.bandwidth_gb_s ? &question.card : typical_card(question.card.arch);
  if (card == nullptr || !card->bandwidth_gb_s) return false;
  const double read_share = read_weights_gb(question) / (2 * question.params_b);
  const double read_gb =
      (weights_gb * read_share) + cache_gb(question, std::max(context - kShortContext, 0));
  return read_gb / *card->bandwidth_gb_s >= step_s / 2;
}

void add_delta(Candidate& candidate, const Advice& advice, const Figures& baseline) {
  const Advice longer = at_context(advice, candidate.context);
  candidate.delta_percent = longer.delta_percent.value_or(0);
  candidate.delta_basis = longer.basis;
  candidate.confidence_interval = longer.confidence_interval;
  candidate.recommendation = longer.recommendation;
  candidate.confidence = std::min(confidence_of(longer), Confidence::medium);
  // A measured delta on another session's baseline is no longer a measured energy.
  const bool own_baseline = advice.baseline.joules_per_token == baseline.joules_per_token;
  candidate.energy_basis = own_baseline ? longer.basis : Basis::predicted;
}

}  // namespace

std::optional<Candidate> make_candidate(const Advice& advice, const Figures& baseline,
                                        Basis baseline_basis, int context) {
  const Question& question = advice.question;
  const bool is_baseline = is_16_bit(question.precision);
  const Figures figures = at_context(is_baseline ? baseline : scaled_figures(advice, baseline),
                                     baseline, question, context);
  const auto weights_gb =
      memory_for(loaded_params_b(question), question.precision, question.card).weights_gb;
  if (!figures.joules_per_token || !(figures.tokens_per_s > 0) || !weights_gb) return std::nullopt;

  const double step_s = question.batch_size / *figures.tokens_per_s;
  Candidate candidate{
      .precision = question.precision,
      .batch_size = question.batch_size,
      .context = context,
      .joules_per_token = Joules(to_digits(figures.joules_per_token->value(), 4)),
      .energy_basis = context <= kShortContext ? baseline_basis : Basis::predicted,
      .latency_ms = to_digits(1000 * step_s, 4),
      .tokens_per_s = to_digits(*figures.tokens_per_s, 4),
      .memory_bound = waits_for_memory(question, *weights_gb, context, step_s),
      .vram_gb = rounded(*weights_gb + cache_gb(question, context) + kWorkingGb, 2)};
  if (!is_baseline) {
    add_delta(candidate, advice, baseline);
  } else if (candidate.energy_basis != Basis::predicted) {
    candidate.confidence = Confidence::medium;
  }
  return candidate;
}

std::string candidate_name(const Candidate& candidate) {
  return fmt::format("{} at batch {}, context {}", candidate.precision, candidate.batch_size,
                     candidate.context);
}

std::string candidate_summary(const Candidate& candidate) {
  return fmt::format(
      "{}: {:g} J a token ({}); modelled at {:g} ms a token, {:g} tokens/s and {:.1f} GB",
      candidate_name(candidate), to_digits(candidate.joules_per_token.value(), 3),
      estimator_basis(candidate.energy_basis), to_digits(candidate.latency_ms, 2),
      to_digits(candidate.tokens_per_s, 2), candidate.vram_gb);
}

}  // namespace ecocompute
