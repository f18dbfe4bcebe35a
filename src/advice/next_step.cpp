#include "advice/next_step.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "advice/comparisons/row.hpp"
#include "advice/physics/kernels.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/model.hpp"
#include "evidence/bundled_tables.hpp"
#include "model/plan.hpp"

namespace ecocompute {
namespace {

/// `advise` takes a model's name in any form, but `measure` needs a hub id, a path or a shape.
std::optional<std::string> loadable_model(const Question& question) {
  const std::string& model = question.model.name;
  if (contains(model, "/") || lower(model).ends_with(".gguf") || is_synthetic(model)) return model;
  if (!question.model.hub_id.empty()) return question.model.hub_id;
  return !model.empty() || question.model.mixture_of_experts ? std::nullopt
                                                             : example_model(question.params_b);
}

/// Changes the baseline, or failing that the model, until both arms fit. Returns what it changed.
std::string make_fit(Question& question) {
  // As it starts by default, a server takes only so much of the card.
  if (auto& gb = question.card.memory_gb; gb && question.engine.batches_continuously()) *gb *= 0.9;
  // Other engines are started with just the context that the measurement fills.
  if (!question.engine.batches_continuously())
    question.context_length = question.prompt_tokens + question.tokens;
  const auto may_fit = [&](const Precision& precision) {
    return question.memory_at(precision).fits != false;
  };
  if (may_fit(question.precision) && may_fit(question.baseline)) return {};
  for (const Precision& format : question.engine.usual_precisions()) {
    const auto kernel = physics::choose_kernel(format, question.engine, question.card);
    if (format.bits < question.precision.bits.value_or(16) + 1 || !may_fit(format) ||
        !kernel.value().refusal.empty())
      continue;
    return fmt::format("against {}, since {} does not fit", format,
                       std::exchange(question.baseline, format));
  }
  const double asked_b = question.params_b;
  const bool mixture = question.model.mixture_of_experts;

  for (const char* key : {"qwen3-30b", "olmoe"}) {
    if (!mixture) break;
    question.model = model_named(key);
    question.params_b = question.model.params_b.value_or(asked_b);
    if (may_fit(question.precision) && may_fit(question.baseline))
      return "on a smaller mixture, which fits";
  }
  question.params_b = asked_b;
  question.model = {};
  for (const double size : {32.0, 14.0, 7.0, 3.0, 1.5, 0.5, 0.135}) {
    if (size >= asked_b) continue;
    // A model is up to a tenth larger than its name says.
    question.params_b = 1.1 * size;
    if (may_fit(question.precision) && may_fit(question.baseline)) break;
  }
  if (question.params_b != asked_b) question.params_b /= 1.1;
  return mixture ? "on a small dense model, which fits but says little of a mixture"
                 : "on a smaller model, which fits";
}

/// Servers narrow a 16-bit model to FP8 as they load it; other formats have checkpoints of their
/// own.
std::string serving_command(const Question& question, const std::string& model,
                            const Precision& precision) {
  std::string weights = precision.name + "_CHECKPOINT";
  if (precision.is_16_bit()) weights = shell_quote(model);
  if (precision == kFp8 && question.baseline.is_16_bit())
    weights = shell_quote(model) + " --quantization fp8";
  if (question.cards > 1) weights += fmt::format(" --tensor-parallel-size {}", question.cards);
  if (question.engine == kVllm) return fmt::format("vllm serve {} --host 127.0.0.1", weights);
  if (question.engine == kSglang)
    return fmt::format("python -m sglang.launch_server --model-path {} --port 8000", weights);
  return "COMMAND THAT SERVES IT";
}

/// Servers take turns on the card, since two rarely fit it.
std::string server_arms(const Question& question, const std::string& model) {
  std::string flags;
  for (const std::string& label : {question.baseline.name, question.precision.name}) {
    flags += fmt::format(" --arm {} --arm-start {}", shell_quote(label + "=localhost:8000"),
                         shell_quote(label + "=" + serving_command(question, model, label)));
  }
  return " --engine openai" + flags;
}

}  // namespace

std::optional<NextStep> next_step(const Advice& advice) {
  if (advice.decision.verdict != EnergyVerdict::uncertain || advice.question.precision.is_16_bit())
    return std::nullopt;
  Question question = advice.question;
  std::vector<std::string> changes;
  if (is_amd_architecture(question.card.arch) && question.engine == kTransformers) {
    question.engine = kLlamaCpp;
    question.precision = question.precision.bits.value_or(16) < 8 ? kQ4_0 : kQ8_0;
    question.baseline = kFp16;
    changes.emplace_back("with a Vulkan or ROCm build of llama.cpp, which an AMD card can run");
  }
  if (std::string change = make_fit(question); !change.empty())
    changes.push_back(std::move(change));

  if (const auto& limit = question.power_limit_w)
    changes.push_back(fmt::format("with the card's limit at {:g} W", *limit));

  const bool ollama = question.engine == kOllama;
  std::string model = loadable_model(question).value_or("MODEL");
  if (ollama) model = contains(question.model.name, ":") ? question.model.name : "TAG";
  std::string command = "ecocompute measure --model " + shell_quote(model);
  if (ollama) command += " --engine ollama";
  if (ollama ||
      (question.precision.measurable && (!question.rate || question.engine == kLlamaCpp) &&
       home_engine(question.precision) == question.engine)) {
    command += " --precision " + shell_quote(question.precision.name);
    if (!question.baseline.is_16_bit())
      command += " --baseline " + shell_quote(question.baseline.name);
  } else {
    command += server_arms(question, model);
  }
  if (question.rate) {
    command += fmt::format(" --rate {:g}", *question.rate);
  } else if (question.batch_size != 1) {
    command += fmt::format(" --batch-size {}", question.batch_size);
  }
  if (question.cards > 1)
    command += fmt::format(" --device {}", fmt::join(std::views::iota(0, question.cards), ","));
  if (question.prompt_tokens != kUsualPromptTokens)
    command += fmt::format(" --prompt-tokens {}", question.prompt_tokens);
  if (question.tokens != kUsualTokens) command += fmt::format(" --tokens {}", question.tokens);
  if (question.host_watts) command += fmt::format(" --host-watts {:g}", *question.host_watts);
  return NextStep{command, fmt::to_string(fmt::join(changes, " and "))};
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
