#include "evidence/questions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/name_cache.hpp"
#include "catalog/precision.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

std::string advice_command(const record::Conditions& of, NameCache& names) {
  std::string command = fmt::format("ecocompute advise --gpu {} --model {}",
                                    shell_quote(of.gpu_model), shell_quote(of.model));
  if (!names.model(of.model).params_b) command += fmt::format(" --params-b {:g}", *of.params_b);
  command += " --precision " + shell_quote(of.precision);
  if (of.engine != "unknown") command += " --engine " + shell_quote(of.engine);
  if (of.num_gpus != 1) command += fmt::format(" --cards {}", of.num_gpus);
  if (of.rate) {
    command += fmt::format(" --rate {:g}", *of.rate);
  } else if (of.batch_size != 1) {
    command += fmt::format(" --batch-size {}", of.batch_size);
  }
  if (of.prompt_tokens.value_or(record::kUsualPromptTokens) != record::kUsualPromptTokens)
    command += fmt::format(" --prompt-tokens {}", *of.prompt_tokens);
  if (of.tokens.value_or(record::kUsualTokens) != record::kUsualTokens)
    command += fmt::format(" --tokens {}", *of.tokens);
  return command;
}

bool informs_advice(const record::Measurement& row, NameCache& names) {
  const bool is_paired_baseline = row.joules_per_token && !row.compares_energy() &&
                                  Precision(row.conditions.precision).is_16_bit();
  return !is_paired_baseline && row.conditions.params_b && !row.has_flag(kSyntheticFlag) &&
         record::doubts_among(row.flags).empty() &&
         record::in_precision_alone(row.comparison.differs_in) &&
         ((row.own() && !row.joules_per_token && row.conditions.gpu_model != "unknown") ||
          !names.card(row.conditions.gpu_model).arch.empty());
}

}  // namespace

std::vector<std::string> questions_on(const std::vector<record::Measurement>& rows) {
  std::vector<std::string> questions;
  std::vector<const record::Conditions*> asked;
  NameCache names;
  for (const record::Measurement& row : rows) {
    const record::Conditions& of = row.conditions;
    const auto is_alike = [&](const record::Conditions* other) {
      return other->gpu_model == of.gpu_model && other->model == of.model &&
             other->precision == of.precision;
    };
    if (std::ranges::any_of(asked, is_alike) || !informs_advice(row, names)) continue;
    asked.push_back(&of);
    questions.push_back(advice_command(of, names));
    if (questions.size() == kMostQuestions) break;
  }
  if (questions.empty() && !rows.empty())
    questions.emplace_back(rows[0].own() ? "ecocompute list --mine --all"
                                         : "ecocompute list --all");
  return questions;
}

}  // namespace ecocompute
