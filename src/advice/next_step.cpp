#include "advice/next_step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "advice/cannot_run.hpp"
#include "advice/comparisons/row.hpp"
#include "advice/gate.hpp"
#include "advice/long_context.hpp"
#include "advice/measure_command.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/model.hpp"
#include "catalog/stated_format.hpp"
#include "evidence/bundled_tables.hpp"

namespace ecocompute {
namespace {

/// Whether the engine, as the command starts it, can hold the model on the cards alone.
bool may_be_measured(Question question, const Precision& precision) {
  if (question.engine.batches_continuously()) {
    // By default a server takes only so much of the card.
    if (auto& gb = question.card.memory_gb) *gb *= 0.9;
  } else if (!question.context_length) {
    // Other engines are started with just the context that the measurement fills.
    question.context_length = question.prompt_tokens + question.tokens;
  }
  return question.memory_at(precision).fits != false && !why_cannot_run(question, precision);
}

bool may_be_compared(const Question& question) {
  return may_be_measured(question, question.precision) &&
         may_be_measured(question, question.baseline);
}

/// Makes the widest format that fits the baseline, and returns what that changed. It must have
/// `more_bits` than the asked one.
std::optional<std::string> take_baseline_that_fits(Question& question, double more_bits = 1) {
  std::vector<Precision> formats = question.engine.usual_precisions();
  if (question.engine == kOllama) std::ranges::stable_partition(formats, is_in_ollama_library);
  for (const Precision& format : formats) {
    if (format.bits < question.precision.bits.value_or(16) + more_bits ||
        !may_be_measured(question, format))
      continue;
    return fmt::format("against {}, since {} does not fit", format,
                       std::exchange(question.baseline, format));
  }
  return std::nullopt;
}

std::string take_model_that_fits(Question& question) {
  const double asked_b = question.params_b;
  const bool mixture = question.model.mixture_of_experts;
  for (const char* key : {"qwen3-30b", "olmoe"}) {
    if (!mixture) break;
    question.model = model_named(key);
    question.params_b = question.model.params_b.value_or(asked_b);
    const bool is_too_long = question.prompt_tokens + question.tokens >
                             question.model.context_limit.value_or(kLongestContext);
    if (!is_too_long && may_be_compared(question))
      return "on a smaller mixture of experts, which fits";
  }
  question.params_b = asked_b;
  question.model = {};
  for (const double size : {32.0, 14.0, 7.0, 3.0, 1.5, 0.5, 0.135}) {
    if (size >= asked_b) continue;
    // A model is up to a tenth larger than its name says.
    question.params_b = 1.1 * size;
    if (may_be_compared(question)) break;
  }
  if (question.params_b != asked_b) question.params_b /= 1.1;
  return mixture ? "on a small dense model, which fits but says little of a mixture of experts"
                 : "on a smaller model, which fits";
}

NextStep step_with(const Question& question, std::string change) {
  MeasureCommand command = write_measure_command(question);
  return {std::move(command.line), std::move(change), std::move(command.needs)};
}

NextStep step_alone(Question question, const std::string& reason) {
  question.baseline = question.precision;
  NextStep step = step_with(question, "alone, since " + reason);
  step.is_alone = true;
  return step;
}

}  // namespace

NextStep measure_step(Question question) {
  if (question.model.experts_in_mxfp4 && question.precision == question.engine.resolve(kMxfp4)) {
    return step_alone(question, "the model is published only in MXFP4");
  }
  if (is_gguf_name(question.model.name) && question.precision == stated_format(question.model) &&
      !question.precision.is_16_bit())
    return step_alone(question, "the file holds only that format");
  if (question.precision.counts_as(question.baseline) ||
      may_be_measured(question, question.baseline))
    return step_with(question, "");
  auto change = take_baseline_that_fits(question);
  // Even a format that is a little wider says more than no comparison does, but Ollama's library
  // has none.
  if (!change && question.engine != kOllama) change = take_baseline_that_fits(question, 0.5);
  if (!change) return step_alone(question, question.baseline.name + " does not fit");
  return step_with(question, std::move(*change));
}

std::optional<NextStep> next_step(const Advice& advice) {
  if (advice.decision.verdict != EnergyVerdict::uncertain || advice.is_baseline())
    return std::nullopt;
  // No saving would bring back a format that loses too much of this model's quality.
  if (!advice.perplexity_is_of_another_model &&
      find_measured_fault(as_contender(advice), quality_limits(advice.question)))
    return std::nullopt;
  Question question = advice.question;
  const Vendor vendor = question.card.vendor();
  // `measure` installs PyTorch for NVIDIA's cards alone.
  if (vendor != Vendor::nvidia && vendor != Vendor::unknown && question.engine == kTransformers) {
    question.engine = kLlamaCpp;
    question.precision = question.precision.bits.value_or(16) < 8 ? kQ4_0 : kQ8_0;
    question.baseline = kFp16;
  }
  if (may_be_compared(question)) return step_with(question, "");
  auto change = take_baseline_that_fits(question);
  if (!change) change = take_model_that_fits(question);
  return step_with(question, std::move(*change));
}

std::optional<std::string> settling_command(const Advice& advice) {
  const auto step = next_step(advice);
  return step ? std::optional(step->command) : std::nullopt;
}

std::string advise_command(const Measurement& row) {
  return fmt::format("ecocompute advise --gpu {} --model {} --precision {} --stack {}",
                     shell_quote(row.conditions.gpu_model), shell_quote(row.conditions.model),
                     shell_quote(row.conditions.precision), shell_quote(row.conditions.stack_id));
}

const Measurement& published_example(const std::string& precision, std::optional<double> params_b) {
  const auto engine = home_engine(precision);
  const auto remoteness = [&](const Measurement& row) {
    const bool citable = !row.source.doi.empty() && row.conditions.batch_size == 1 &&
                         doubts_among(row.flags).empty() && !row.has_flag(kSuperseded);
    return std::tuple(
        !citable, row.conditions.precision != precision, row.conditions.engine != engine,
        size_distance(row.conditions.params_b.value_or(1), params_b.value_or(7)), -row.n);
  };
  return *std::ranges::min_element(bundled_comparisons(), {}, remoteness);
}

}  // namespace ecocompute
