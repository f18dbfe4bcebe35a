#include "catalog/engine.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "catalog/server_api.hpp"

namespace ecocompute {
namespace {

/// vLLM, SGLang and llama-server take any penalty that is left out from the model's own settings.
/// None is sent `min_tokens`, since `ignore_eos` fixes the length without more work on the logits.
struct ServerApis {
  using enum RequestExtra;

  ServerApi vllm{
      .owner = "vllm",
      .takes = {include_usage, continuous_usage_stats, presence_penalty, frequency_penalty,
                repetition_penalty, ignore_eos, skip_special_tokens, cache_salt},
      .version = {"/version", "version"},
      .context = {"/v1/models", "data/max_model_len"},
      .drafting = {"/metrics", "vllm:spec_decode_num_draft_tokens_total"}};
  ServerApi sglang{.owner = "sglang",
                   .takes = vllm.takes,
                   .version = {"/get_server_info", "version"},
                   .context = {"/v1/models", "data/max_model_len"},
                   .drafting = {"/get_server_info", "speculative_algorithm"}};
  ServerApi tensorrt_llm{
      .owner = "tensorrt_llm",
      .takes = {include_usage, continuous_usage_stats, presence_penalty, frequency_penalty,
                repetition_penalty, ignore_eos, skip_special_tokens},
      .version = {"/version", "version"}};
  ServerApi llama_cpp{.owner = "llamacpp",
                      .takes = {include_usage, presence_penalty, frequency_penalty, repeat_penalty,
                                ignore_eos, cache_prompt},
                      .version = {"/props", "build_info"},
                      .context = {"/props", "default_generation_settings/n_ctx"},
                      .context_reserve = 1};
  ServerApi ollama{.owner = "library",
                   .takes = {include_usage, presence_penalty, frequency_penalty},
                   .version = {"/api/version", "version"},
                   .cuts_prompts = true};
  ServerApi lm_studio{.owner = "organization_owner",
                      .takes = {include_usage, presence_penalty, frequency_penalty, repeat_penalty},
                      .context = {"/api/v0/models", "data/loaded_context_length"},
                      .cuts_prompts = true};
  ServerApi any{.takes = {include_usage, continuous_usage_stats, presence_penalty,
                          frequency_penalty, repetition_penalty, repeat_penalty, ignore_eos,
                          skip_special_tokens, cache_prompt, cache_salt},
                .context = {"/v1/models", "data/max_model_len"}};
};

/// How other spellings of an engine's name begin. A library that quantizes in transformers stands
/// for it.
constexpr auto kEnginePrefixes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"transformers", "transformers"},
    {"bitsandbytes", "transformers"},
    {"torchao", "transformers"},
    {"huggingface", "transformers"},
    {"llama.cpp", "llama.cpp"},
    {"llamacpp", "llama.cpp"},
    {"llama_cpp", "llama.cpp"},
    {"llama-cpp", "llama.cpp"},
    {"mlx", "mlx"},
    {"tensorrt", "tensorrt-llm"},
    {"trt", "tensorrt-llm"},
});

/// Whole names, without spaces or punctuation, and the engine that each stands for.
constexpr auto kEngineSpellings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"hf", "transformers"},
    {"bnb", "transformers"},
    {"huggingface", "transformers"},
    {"hftransformers", "transformers"},
    {"huggingfacetransformers", "transformers"},
    {"torchao", "transformers"},
    {"llamacpp", "llama.cpp"},
    {"llamacpppython", "llama.cpp"},
    {"llamaserver", "llama.cpp"},
    {"llamacli", "llama.cpp"},
    {"lcpp", "llama.cpp"},
    {"mlxlm", "mlx"},
    {"trt", "tensorrt-llm"},
    {"trtllm", "tensorrt-llm"},
    {"tensorrt", "tensorrt-llm"},
    {"tensorrtllm", "tensorrt-llm"},
    {"nvidiatensorrtllm", "tensorrt-llm"},
    {"textgenerationinference", "tgi"},
    {"lmstudio", "lm-studio"},
    {"kobold", "koboldcpp"},
    {"koboldcpp", "koboldcpp"},
    {"exllama", "exllama"},
    {"exllamav2", "exllamav2"},
    {"exllamav3", "exllamav3"},
    {"tabbyapi", "tabbyapi"},
    {"lmdeploy", "lmdeploy"},
    {"aphrodite", "aphrodite"},
    {"localai", "localai"},
    {"ktransformers", "ktransformers"},
    {"oobabooga", "text-generation-webui"},
    {"textgenerationwebui", "text-generation-webui"},
});

std::optional<std::string_view> find_engine_spelling(std::string_view text) {
  std::string plain = lower(text);
  std::erase_if(plain, [](char c) { return contains(" .-_", {&c, 1}); });
  for (const auto& [spelling, name] : kEngineSpellings) {
    if (plain == spelling) return name;
  }
  return std::nullopt;
}

const Engine* find_known_engine(std::string_view name) {
  const auto found = std::ranges::find(known_engines(), name, &Engine::name);
  return found == known_engines().end() ? nullptr : &*found;
}

}  // namespace

std::span<const Engine> known_engines() {
  using enum ArmValue;
  static const ServerApis apis;
  // The columns are the name, the runtime, whether `measure` takes the name, what an arm's value
  // is, the default precision and the server.
  static const std::vector<Engine> engines{
      {"llama.cpp", Runtime::llama_cpp, true, model, "Q4_0", &apis.llama_cpp},
      {"transformers", Runtime::transformers, true, model, "NF4"},
      {"openai", std::nullopt, true, url, {}, &apis.any},
      {"ollama", Runtime::llama_cpp, true, url, "Q4_K_M", &apis.ollama},
      {"command", std::nullopt, true, command},
      {"worker", std::nullopt, true, model, "Q4_0"},
      {"vllm", Runtime::server, false, url, {}, &apis.vllm},
      {"sglang", Runtime::server, false, url, {}, &apis.sglang},
      {"tensorrt-llm", Runtime::server, false, url, {}, &apis.tensorrt_llm},
      {"mlx", Runtime::llama_cpp, false, url, {}, &apis.any},
      {"tgi", std::nullopt, false, url, {}, &apis.any},
      {"lm-studio", std::nullopt, false, url, {}, &apis.lm_studio},
      {"koboldcpp", std::nullopt, false, url, {}, &apis.any},
      {"llamafile", std::nullopt, false, url, {}, &apis.any},
      {"jan", std::nullopt, false, url, {}, &apis.any},
      {"gpt4all", std::nullopt, false, url, {}, &apis.any},
      {"openai-compatible", std::nullopt, false, url, {}, &apis.any}};
  return engines;
}

Engine engine_named(std::string_view text) {
  if (const Engine* known = find_known_engine(text)) return *known;
  std::string name = lower(trim(text));
  if (const auto spelt = find_engine_spelling(name)) name = *spelt;
  for (const auto& [prefix, meaning] : kEnginePrefixes) {
    if (name.starts_with(prefix)) name = meaning;
  }
  const Engine* known = find_known_engine(name);
  return known != nullptr ? *known : Engine{.name = std::move(name)};
}

bool is_name_of_an_engine(std::string_view text) {
  const Engine* known = find_known_engine(lower(text));
  // "command", "worker" and "openai" are ways to measure, and common words.
  return known != nullptr ? known->runtime || !known->measurable
                          : find_engine_spelling(text).has_value();
}

Engine engine_inside(const Engine& app) {
  const bool wraps_llama_cpp =
      is_one_of(app.name, {"lm-studio", "koboldcpp", "llamafile", "jan", "gpt4all"});
  return wraps_llama_cpp ? kLlamaCpp : Engine();
}

std::string engine_to_measure_with(std::string_view text) {
  const Engine engine = engine_named(text);
  return engine.is_server() && !engine.measurable ? kOpenAi.name : engine.name;
}

Precision Engine::resolve(Precision precision) const {
  if (*this == kTransformers && precision == kFp8) return kFp8WeightOnly;
  if (runs_gguf() && precision == kMxfp4) return kMxfp4Moe;
  // Q3_K, Q4_K and Q5_K are llama.cpp's short names for their medium mixtures.
  if (precision.is_gguf() && precision.listed && !precision.gguf_file_type && *this != kUsersWorker)
    return precision.gguf_format().value();
  return precision;
}

std::vector<Precision> Engine::usual_precisions() const {
  if (batches_continuously()) return {kFp8, kNvfp4, kAwq, kGptq, kMxfp4};
  if (*this == kTransformers) return {kInt8, kNf4};
  if (*this == kMlx) return {"MLX_8BIT", "MLX_6BIT", "MLX_5BIT", kMlx4Bit};
  if (!runs_gguf()) return {};
  return {"Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "Q4_0", "IQ4_XS", "Q3_K_M", "Q2_K", "IQ2_M", "IQ1_M"};
}

std::optional<Engine> home_engine(const Precision& precision) {
  using enum Precision::Family;
  const Precision::Family family = kTransformers.resolve(precision).family;
  if (family == gguf) return kLlamaCpp;
  if (family == mlx) return kMlx;
  if (family == bitsandbytes || family == torchao) return kTransformers;
  return std::nullopt;
}

Engine server_owned_by(std::string_view owner) {
  for (const Engine& engine : known_engines()) {
    if (engine.serves_requests() && !owner.empty() && engine.api->owner == owner) return engine;
  }
  return kUnknownGateway;
}

}  // namespace ecocompute
