#include "advice/candidate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "advice/gate.hpp"
#include "advice/long_context.hpp"
#include "base/json.hpp"

namespace ecocompute {
namespace {

double to_digits(double value, int digits) {
  return rounded(value, std::max(0, digits - 1 - static_cast<int>(std::floor(std::log10(value)))));
}

void add_delta(Candidate& candidate, Advice advice, const Memory& memory) {
  // The gate is to judge the memory of this candidate's context.
  advice.memory = memory;
  conclude(advice);
  const int context = advice.question.context_length.value_or(kShortContext);
  const Advice longer = at_context(std::move(advice), context);
  candidate.delta_percent = longer.delta_percent.value_or(0);
  candidate.delta_basis = longer.basis;
  candidate.confidence_interval = longer.confidence_interval;
  candidate.decision = longer.decision;
  candidate.break_even_host_watts = longer.break_even_host_watts;
  if (longer.wall && candidate.wall) {
    candidate.wall = {candidate.wall->joules_per_token, longer.wall->delta_percent,
                      longer.wall->confidence_interval};
  }
  candidate.confidence = std::min(estimator_confidence(longer), Confidence::medium);
}

}  // namespace

std::optional<Candidate> make_candidate(const Advice& advice) {
  const Question& question = advice.question;
  const int context = question.context_length.value_or(kShortContext);
  const bool is_baseline = question.precision.counts_as(question.baseline);
  if (!is_baseline && !advice.delta_percent) return std::nullopt;
  Figures figures = at_context(advice.quantized, advice.baseline, question, context);
  if (!figures.joules_per_token || !(figures.tokens_per_s > 0) || !question.precision.bits ||
      advice.saturated)
    return std::nullopt;

  Question running = question;
  double step_s = question.batch_size / *figures.tokens_per_s;
  if (question.rate) {
    running.batch_size = static_cast<int>(std::lround(advice.concurrency.value_or(1)));
    if (advice.decode_tokens_per_s) step_s = 1 / *advice.decode_tokens_per_s;
    figures.tokens_per_s = *question.rate * question.tokens;
  }
  // A server takes the cache that its running requests need; others set aside every slot's.
  const Memory memory =
      (question.engine.batches_continuously() ? running : question).memory_at(question.precision);
  Candidate candidate{.precision = question.precision.name,
                      .batch_size = running.batch_size,
                      .context = memory.context,
                      .joules_per_token = Joules(to_digits(figures.joules_per_token->value(), 4)),
                      .energy_basis = context <= kShortContext ? advice.basis : Basis::predicted,
                      .contender = as_contender(advice),
                      .latency_ms = to_digits(1000 * step_s, 4),
                      .tokens_per_s = to_digits(*figures.tokens_per_s, 4),
                      .limited_by = advice.limited_by,
                      .vram_gb = rounded(memory.needs_gb(), 2),
                      .fits = memory.fits,
                      .runs = memory.runs(),
                      .baseline_runs = advice.baseline_runs(),
                      .asked_batch = question.batch_size};
  candidate.contender.objection = objection_to_picking(advice);
  if (const auto& range = advice.joules_per_token_interval) {
    const double longer = *figures.joules_per_token / advice.quantized.joules_per_token.value();
    candidate.joules_interval = {range->low * longer, range->high * longer};
  }
  if (const auto& host_watts = question.host_watts) {
    candidate.wall = {
        with_host(candidate.joules_per_token, 1 / candidate.tokens_per_s, *host_watts)};
    if (is_baseline) candidate.wall->delta_percent = 0;
  }
  if (!is_baseline) {
    add_delta(candidate, advice, memory);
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
  if (!candidate.runs) {
    return fmt::format("{}, which needs {:.1f} GB and does not fit", candidate_name(candidate),
                       candidate.vram_gb);
  }
  return fmt::format(
      "{}, which takes {:.3g} J a token ({}){} and {:.1f} GB, and gives {:g} tokens/s at {:g} ms a "
      "token",
      candidate_name(candidate), candidate.joules_per_token.value(),
      name_of(candidate.energy_basis),
      candidate.wall ? fmt::format(", {:.3g} J at the wall", candidate.deciding_joules().value())
                     : "",
      candidate.vram_gb, to_digits(candidate.tokens_per_s, 2), to_digits(candidate.latency_ms, 2));
}

}  // namespace ecocompute
