#include "catalog/model_config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "catalog/config_format.hpp"

namespace ecocompute {
namespace {

struct KnownArchitectures {
  /// Values of `model_type`, without any "_text" at the end.
  std::string_view types;
  /// What the architecture's code does where no key says otherwise. "gated" is a key of our own.
  std::string_view defaults;
};

/// The architectures whose shape the keys that we read describe whole.
constexpr auto kKnownArchitectures = std::to_array<KnownArchitectures>({
    {"mistral ministral ministral3 mistral4 mixtral phi3 phimoe granite granitemoe "
     "granitemoeshared granitemoehybrid olmo olmo2 olmo3 olmoe flex_olmo stablelm internlm2 "
     "internlm3 exaone exaone4 exaone_moe glm glm4 glm4_moe glm4_moe_lite glm_moe_dsa chatglm "
     "deepseek deepseek_v2 deepseek_v3 deepseek_v32 kimi_k2 kimi_linear minicpm3 minimax_m2 "
     "gpt_oss "
     "mimo_v2_flash hunyuan_v1_dense hunyuan_v1_moe seed_oss helium dots1 jamba bamba dbrx step3p7",
     "{}"},
    {"llama", R"({"hidden_size": 4096, "num_attention_heads": 32, "intermediate_size": 11008})"},
    {"qwen2 qwen2_vl qwen2_5_vl qwen2_5_omni qwen2_moe qwen3 qwen3_moe qwen3_vl qwen3_vl_moe "
     "qwen3_omni_moe mimo",
     R"({"use_sliding_window": false})"},
    {"qwen3_next qwen3_5 qwen3_5_moe",
     R"({"attn_output_gate": true, "full_attention_interval": 4})"},
    {"smollm3 cohere ernie4_5 ernie4_5_moe minicpm gemma lfm2_moe",
     R"({"tie_word_embeddings": true})"},
    {"gemma2", R"({"tie_word_embeddings": true, "sliding_window_pattern": 2})"},
    {"gemma3", R"({"tie_word_embeddings": true, "sliding_window_pattern": 6, "vocab_size": 262208,
                   "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
                   "max_position_embeddings": 131072})"},
    {"gemma4 gemma4_unified", R"({"tie_word_embeddings": true, "global_head_dim": 512})"},
    {"gemma3n", R"({"tie_word_embeddings": true, "sliding_window_pattern": 5})"},
    {"cohere2", R"({"tie_word_embeddings": true, "sliding_window_pattern": 4})"},
    {"lfm2", R"({"tie_word_embeddings": true, "block_auto_adjust_ff_dim": true})"},
    {"llama4",
     R"({"n_shared_experts": 1, "attention_chunk_size": 8192, "no_rope_layer_interval": 4})"},
    {"afmoe", R"({"attention_gate": true})"},
    {"falcon_h1", R"({"mamba_beside_attention": true})"},
    {"mamba falcon_mamba mamba2", R"({"mamba_only": true, "tie_word_embeddings": true})"},
    {"nemotron_h", R"({"gated": false, "one_block_a_layer": true})"},
    {"nemotron gpt_neox gptj phi arcee apertus", R"({"gated": false})"},
    {"gpt2 gpt_bigcode bloom falcon mpt opt starcoder2",
     R"({"gated": false, "tie_word_embeddings": true})"},
});

Json architecture_defaults(std::string type) {
  if (type.ends_with("_text")) type.resize(type.size() - 5);
  for (auto [types, defaults] : kKnownArchitectures) {
    while (!types.empty()) {
      if (take_until(types, ' ') == type) return Json::parse(defaults);
    }
  }
  return nullptr;
}

/// Whether a key's name and value suggest that it changes the weights or the cache.
bool may_change_shape(const std::string& key, const Json& value) {
  constexpr std::array harmless{"multiplier",   "softcap",        "token_id", "token_index",
                                "dropout",      "bias",           "eps",      "rope",
                                "rotary",       "norm",           "scal",     "mtp",
                                "nextn",        "impl",           "loss",     "router",
                                "quantiz",      "output_",        "ep_size",  "max_window_layers",
                                "pruned_heads", "chunk_size_feed"};
  constexpr std::array telling{
      "ssm",    "mamba",  "linear",   "conv",    "state",  "expert", "moe",   "layer", "window",
      "attn",   "attent", "kv",       "head",    "rank",   "dim",    "size",  "block", "shar",
      "hybrid", "recur",  "compress", "loop",    "sparse", "chunk",  "ratio", "embed", "gram",
      "gat",    "mlp",    "ffn",      "decoder", "latent", "local"};
  const auto in_key = [&](const char* part) { return contains(key, part); };
  const bool is_off = value.empty() || value == false || value == 0 || value == "";
  return !is_off && std::ranges::none_of(harmless, in_key) && std::ranges::any_of(telling, in_key);
}

std::string without_infinities(std::string_view text) {
  std::string finite;
  bool quoted = false;
  while (!text.empty()) {
    constexpr std::array<std::string_view, 3> words{"Infinity", "-Infinity", "NaN"};
    const auto* word =
        std::ranges::find_if(words, [&](auto each) { return text.starts_with(each); });
    if (!quoted && word != words.end()) {
      finite += "null";
      text.remove_prefix(word->size());
      continue;
    }
    const std::string_view next = text.substr(0, quoted && text[0] == '\\' ? 2 : 1);
    if (next == "\"") quoted = !quoted;
    finite += next;
    text.remove_prefix(next.size());
  }
  return finite;
}

}  // namespace

ModelConfig::ModelConfig(const Json& document)
    : outer_(&document), keys_(&document), type_(string_or_empty(document, "model_type")) {
  // A multimodal model keeps its language model one or two levels down.
  for (const char* key : {"thinker_config", "llm_config", "language_config", "text_config"}) {
    const Json& inner = find(*keys_, key);
    if (!inner.is_object()) continue;
    keys_ = &inner;
    type_ = find_string(inner, "model_type").value_or(type_);
  }
  defaults_ = architecture_defaults(type_);
  for (const auto& [layer, keys] : value({"per_layer_config"}).items()) {
    if (const auto place = parse_number(layer); place >= 0 && place < 1e6)
      layer_keys_[static_cast<int>(*place)] = &keys;
  }
}

const Json& ModelConfig::own_value(const char* key) const {
  std::string_view path = key;
  asked_.insert(take_until(path, '/'));
  return find(*keys_, key);
}

const Json& ModelConfig::value(Keys keys) const {
  const Json* found = nullptr;
  for (const char* key : keys) {
    const Json& own = own_value(key);
    if (found == nullptr || found->is_null()) found = &own;
  }
  for (const char* key : keys) {
    // A key that is there and null turns its default off.
    if (found->is_null() && !keys_->contains(key)) found = &find(defaults_, key);
  }
  return *found;
}

std::optional<double> ModelConfig::number(Keys keys, std::optional<int> layer) const {
  const auto positive = [&](const Json& stated) {
    const auto place = static_cast<std::size_t>(layer.value_or(0));
    const Json& one = stated.is_array() && place < stated.size() ? stated[place] : stated;
    return one.is_number() && one >= 1 && one < 1e8 ? std::optional(one.get<double>())
                                                    : std::nullopt;
  };
  const Json& first = value(keys);
  if (const auto own = layer_keys_.find(layer.value_or(-1)); own != layer_keys_.end()) {
    for (const char* key : keys) {
      if (const auto found = positive(find(*own->second, key))) return found;
    }
  }
  for (const char* key : keys) {
    if (const auto found = positive(own_value(key))) return found;
  }
  return positive(first);
}

std::optional<bool> ModelConfig::lists(Keys keys, int layer) const {
  const Json& list = value(keys);
  if (!list.is_array()) return std::nullopt;
  return std::ranges::any_of(list, [&](const Json& item) { return item == layer; });
}

bool ModelConfig::ties_embeddings() const {
  for (const Json* stated : {&own_value("tie_word_embeddings"), &own_value("tie_embedding"),
                             &find(*outer_, "tie_word_embeddings")}) {
    if (stated->is_boolean()) return stated->get<bool>();
  }
  // transformers leaves the key out where it is true, as it is unless an architecture changes it.
  return defaults_.is_null() || flag({"tie_word_embeddings"});
}

std::optional<std::string> ModelConfig::doubt() const {
  for (const auto& [layer, keys] : layer_keys_) {
    for (const auto& [key, stated] : keys->items()) {
      if (!is_one_of(key, {"head_dim", "num_attention_heads", "num_key_value_heads",
                           "intermediate_size"}) &&
          may_change_shape(key, stated))
        return fmt::format("its layers differ in '{}'", excerpt(key));
    }
  }
  if (!defaults_.is_null()) return std::nullopt;
  std::string unknown = type_.empty()
                            ? "its configuration names no architecture"
                            : fmt::format("its architecture '{}' is not known", excerpt(type_));
  for (const auto& [key, stated] : keys_->items()) {
    if (!asked_.contains(key) && may_change_shape(key, stated))
      return fmt::format("{}, and its key '{}' is not understood", unknown, excerpt(key));
  }
  // Nearly all models with this activation are built as Llama is.
  const Json& activation = value({"hidden_act", "hidden_activation"});
  if (activation != "silu" && !(activation.is_null() && type_.empty())) return unknown;
  if (number({"sliding_window"}) && value({"layer_types"}).is_null() &&
      value({"use_sliding_window"}) != false)
    return unknown + ", and it does not say which layers have a window";
  return std::nullopt;
}

std::optional<Json> parse_model_config(std::string_view text) {
  // The depth of the key that holds the quantizer's settings, while they are being read.
  std::optional<int> settings_depth;
  const auto is_kept = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    constexpr int deepest = 8;
    if (depth > deepest) return false;
    if (event != Json::parse_event_t::key) return true;
    if (depth <= settings_depth) settings_depth.reset();
    if (settings_depth) return tells_format(parsed.get_ref<const std::string&>());
    if (parsed == "quantization_config" || parsed == "quantization") settings_depth = depth;
    return true;
  };
  Json config = Json::parse(without_infinities(text), is_kept, false);
  return config.is_discarded() ? std::nullopt
                               : std::optional<Json>(std::in_place, std::move(config));
}

}  // namespace ecocompute
