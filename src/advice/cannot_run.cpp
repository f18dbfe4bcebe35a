#include "advice/cannot_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.hpp"
#include "catalog/support.hpp"
#include "model/stack.hpp"

namespace ecocompute {
namespace {

/// A server gives each card a whole share of the attention heads. It shares out the KV heads too,
/// or copies each to as many cards. vLLM 0.36 checks both as it starts.
std::optional<std::string> why_heads_do_not_split(const Question& question) {
  const Model model = question.model.at_size(question.params_b);
  const int cards = question.cards;
  const std::string split =
      fmt::format("{} splits the attention heads evenly over the cards", question.engine);
  if (model.heads == 0) {
    if (std::has_single_bit(static_cast<unsigned>(cards))) return std::nullopt;
    return fmt::format("{}, and those of a typical model do not divide by {}", split, cards);
  }
  const auto heads = std::lround(model.heads);
  const auto kv_heads = std::max(1L, std::lround(model.kv_heads));
  if (heads % cards != 0)
    return fmt::format("{}, and this model's {} do not divide by {}", split, heads, cards);
  if (kv_heads % cards == 0 || cards % kv_heads == 0) return std::nullopt;
  return fmt::format("{}, and this model's {} KV heads do not divide by {}", split, kv_heads,
                     cards);
}

std::optional<std::string> why_cards_do_not_combine(const Question& question) {
  if (question.cards == 1) return std::nullopt;
  if (question.card.watts_cover_package)
    return "a computer has only one such chip, and we cannot predict a network of computers";
  return question.engine.batches_continuously() ? why_heads_do_not_split(question) : std::nullopt;
}

std::optional<std::string> why_no_type_serves(const Question& question) {
  if (question.engine != kVllm || !overflows_in_fp16(question.model) ||
      nvidia_generation(question.card.arch) >= NvidiaGeneration::ampere)
    return std::nullopt;
  return "vllm refuses this model in FP16, and BF16 needs an Ampere card or a newer one";
}

}  // namespace

// These are the families in vLLM's _FLOAT16_NOT_SUPPORTED_MODELS, from 0.9.1 to 0.36.
bool overflows_in_fp16(const Model& model) {
  const std::string name = replace_all(model_base_name(model.name), ":", "-");
  const auto is_of = [&](std::string_view family, std::string_view generation) {
    return contains(name + "-", fmt::format("{}-{}-", family, generation)) ||
           contains(name + "-", fmt::format("{}{}-", family, generation));
  };
  return is_of("gemma", "2") || is_of("gemma", "3") || is_of("plamo", "2") ||
         (name.starts_with("glm") && contains(name, "0414"));
}

// GGUF's types are llama.cpp's, and MLX has caches as wide. FP8 is the servers'.
std::optional<std::string> why_cache_is_foreign(const Question& question) {
  const Engine& engine = question.engine;
  const CacheType type = question.cache_type;
  if (type == CacheType::f16 || !engine.runtime) return std::nullopt;
  const bool has_blocks = engine.runtime == Runtime::llama_cpp;
  if (type == CacheType::fp8 ? engine.batches_continuously() : has_blocks) return std::nullopt;
  const char* instead = engine.batches_continuously() ? ", but has fp8" : "";
  return fmt::format("{} has no KV cache of the type {}{}", engine, name_of(type),
                     has_blocks ? ", but has q8_0" : instead);
}

std::optional<std::string> why_cannot_run(const Question& question, const Precision& precision) {
  if (auto refusal = why_unsupported(question.engine, precision, question.card,
                                     asked_versions(question.stack)))
    return refusal;
  if (auto refusal = precision == kFp32 ? std::nullopt : why_no_type_serves(question))
    return refusal;
  if (auto refusal = why_cache_is_foreign(question)) return refusal;
  return why_cards_do_not_combine(question);
}

std::optional<std::string> why_cannot_run(const Question& question) {
  if (auto refusal = why_cannot_run(question, question.precision)) return refusal;
  const auto refusal = why_cannot_run(question, question.baseline);
  return refusal ? std::optional("its baseline cannot, since " + *refusal) : std::nullopt;
}

}  // namespace ecocompute
