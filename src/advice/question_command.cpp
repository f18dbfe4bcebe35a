#include "advice/question_command.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "advice/fleet.hpp"
#include "advice/question_list.hpp"
#include "base/text.hpp"
#include "catalog/stated_format.hpp"

namespace ecocompute {
namespace {

std::string question_flag(const char* name, const auto& value) {
  return fmt::format(" --{} {}", name, shell_quote(fmt::to_string(value)));
}

/// The flags that `advise` and `optimize --demand` read alike.
std::string shared_question_flags(const Question& question) {
  std::string flags;
  const auto add = [&](const char* name, const auto& value) {
    flags += question_flag(name, value);
  };
  const Card& card = question.card;
  if (!card.name.empty()) add("gpu", card.name);
  const auto known = card.name.empty() ? std::nullopt : find_card(card.name);
  if (!known && !card.arch.empty()) add("arch", card.arch);
  if (card.memory_gb && (!known || known->memory_gb != card.memory_gb))
    add("memory-gb", *card.memory_gb);
  if (card.bandwidth_gb_s && (!known || known->bandwidth_gb_s != card.bandwidth_gb_s))
    add("bandwidth-gb-s", *card.bandwidth_gb_s);
  if (!question.model.name.empty()) add("model", question.model.name);
  if (question.params_b > 0 && (question.model.name.empty() || question.size_was_given))
    add("params-b", question.params_b);
  if (!question.engine.empty()) add("engine", question.engine);
  if (!question.stack.empty()) add("stack", question.stack);
  if (question.prompt_tokens != kUsualPromptTokens) add("prompt-tokens", question.prompt_tokens);
  if (question.tokens != kUsualTokens) add("tokens", question.tokens);
  if (question.batch_size != 1) add("batch-size", question.batch_size);
  if (question.context_length) add("context-length", *question.context_length);
  if (question.cache_type != CacheType::f16) add("kv-cache", name_of(question.cache_type));
  if (!question.offloads) add("offload", "none");
  if (question.host_memory.gb != HostMemory().gb) add("ram-gb", question.host_memory.gb);
  if (question.host_memory.gb_s != HostMemory().gb_s) add("ram-gb-s", question.host_memory.gb_s);
  if (question.power_limit_w) add("power-limit", *question.power_limit_w);
  if (question.host_watts) add("host-watts", *question.host_watts);
  if (const auto& limit = question.max_perplexity_increase) add("max-perplexity-increase", *limit);
  if (const auto& limit = question.max_kl_divergence) add("max-kl-divergence", *limit);
  if (const auto& usage = question.usage) {
    if (usage->price_per_kwh) add("price", *usage->price_per_kwh);
    if (usage->grams_co2_per_kwh) add("carbon", *usage->grams_co2_per_kwh);
  }
  return flags;
}

}  // namespace

std::string fleet_command(const Question& question) {
  Question replica = question;
  replica.batch_size = std::min(question.batch_size, kMostSlots);
  return "ecocompute optimize" + question_flag("demand", question.rate.value()) +
         shared_question_flags(replica);
}

std::string ranking_command(const Question& question) {
  std::string command = "ecocompute advise" + shared_question_flags(question);
  // A model that states its format is otherwise ranked in that alone.
  if (!stated_format(question.model).empty()) command += question_flag("precision", kAllFormats);
  if (question.cards > 1) command += question_flag("cards", question.cards);
  if (question.rate) {
    command += question_flag("rate", *question.rate);
  } else if (question.usage) {
    command += question_flag("tokens-per-day", question.usage->tokens_per_day);
  }
  return command;
}

}  // namespace ecocompute
