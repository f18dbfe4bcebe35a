#include "advice/next_step.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "advice/setting.hpp"
#include "core/plan.hpp"
#include "core/text.hpp"
#include "evidence/published.hpp"

namespace ecocompute {
namespace {

/// `advise` takes a model's name in any form, but `measure` needs a hub id, a path or a shape.
std::optional<std::string> loadable_model(const Question& question) {
  const std::string& model = question.model;
  if (contains(model, "/") || lower(model).ends_with(".gguf") || is_synthetic(model)) return model;
  if (!model.empty()) return hub_id_of(question.facts.key);
  return question.facts.mixture_of_experts ? std::nullopt : example_model(question.params_b);
}

}  // namespace

std::optional<std::string> settling_command(const Advice& advice) {
  if (advice.recommendation != Recommendation::uncertain) return std::nullopt;
  const Question& question = advice.question;
  std::string command =
      "ecocompute measure --model " + shell_quote(loadable_model(question).value_or("MODEL"));
  if (find_precision(question.precision) &&
      engine_of_precision(question.precision) == question.engine) {
    command += " --precision " + question.precision;
  } else {
    // Any engine can be measured as two servers.
    command += " --engine openai --arm FP16=http://localhost:8000 --arm " +
               shell_quote(question.precision + "=http://localhost:8001");
  }
  if (question.batch_size != 1) command += fmt::format(" --batch-size {}", question.batch_size);
  if (question.prompt_tokens != record::kUsualPromptTokens)
    command += fmt::format(" --prompt-tokens {}", question.prompt_tokens);
  if (question.tokens != record::kUsualTokens)
    command += fmt::format(" --tokens {}", question.tokens);
  return command;
}

std::string advise_command(const Observation& row) {
  return fmt::format("ecocompute advise --gpu {} --model {} --precision {} --stack {}",
                     shell_quote(row.gpu_model), shell_quote(row.model), shell_quote(row.precision),
                     shell_quote(row.stack_id));
}

const Observation& published_example(const std::string& precision, std::optional<double> params_b) {
  const auto engine = engine_of_precision(precision);
  const auto remoteness = [&](const Observation& row) {
    const bool citable = !row.doi.empty() && row.batch_size == 1 && doubts_of(row).empty() &&
                         !row.has_flag(kSuperseded);
    return std::tuple(!citable, row.precision != precision, row.engine != engine,
                      size_distance(row.params_b.value_or(1), params_b.value_or(7)), -row.n);
  };
  return *std::ranges::min_element(bundled_observations(), {}, remoteness);
}

}  // namespace ecocompute
