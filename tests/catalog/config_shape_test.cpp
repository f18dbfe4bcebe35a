#include "catalog/config_shape.hpp"

#include <gtest/gtest.h>

#include "catalog/fits.hpp"
#include "catalog/model_config.hpp"

namespace ecocompute {
namespace {

/// Llama-3.1-8B's configuration, with these keys changed. A null removes a key.
std::optional<Model> llama_with(const char* changes) {
  Json config = Json::parse(R"({"model_type": "llama", "hidden_size": 4096, "hidden_act": "silu",
      "intermediate_size": 14336, "num_hidden_layers": 32, "num_attention_heads": 32,
      "num_key_value_heads": 8, "vocab_size": 128256, "max_position_embeddings": 131072,
      "tie_word_embeddings": false})");
  config.merge_patch(Json::parse(changes));
  return model_from_config(config);
}

void expect_listed_shape(const char* name, const char* config) {
  SCOPED_TRACE(name);
  const Model listed = model_named(name);
  const Model read = model_from_config(Json::parse(config)).value();
  EXPECT_EQ(read.shape, Shape::read) << read.why_unread;
  EXPECT_NEAR(read.total_b / listed.total_b, 1, 0.005);
  EXPECT_NEAR(read.active_b / listed.active_b, 1, 0.005);
  EXPECT_NEAR(cache_gb(read, 32768) / cache_gb(listed, 32768), 1, 0.001);
  EXPECT_NEAR(WeightParts(read, "Q4_K_M").total_gb / WeightParts(listed, "Q4_K_M").total_gb, 1,
              0.005);
}

}  // namespace

TEST(ConfigShape, CountsEveryWeightOfALlama) {
  EXPECT_NEAR(llama_with("{}")->total_b, 8.030261248, 1e-9);
}

TEST(ConfigShape, AgreesWithTheTableOnEachKindOfLayer) {
  // Gemma 3's publisher leaves out every key that has its default.
  expect_listed_shape("gemma-3-4b", R"({"model_type": "gemma3", "text_config": {
      "model_type": "gemma3_text", "hidden_size": 2560, "intermediate_size": 10240,
      "num_hidden_layers": 34, "sliding_window": 1024}})");
  expect_listed_shape("gemma-4-e2b", R"({"model_type": "gemma4_text", "hidden_size": 1536,
      "num_hidden_layers": 35, "intermediate_size": 6144, "num_attention_heads": 8,
      "num_key_value_heads": 1, "head_dim": 256, "global_head_dim": 512, "vocab_size": 262144,
      "sliding_window": 512, "sliding_window_pattern": 5, "num_kv_shared_layers": 20,
      "use_double_wide_mlp": true, "hidden_size_per_layer_input": 256})");
  expect_listed_shape("Moonlight-16B", R"({"model_type": "deepseek_v3", "hidden_size": 2048,
      "num_hidden_layers": 27, "intermediate_size": 11264, "moe_intermediate_size": 1408,
      "first_k_dense_replace": 1, "n_routed_experts": 64, "n_shared_experts": 2,
      "num_experts_per_tok": 6, "num_attention_heads": 16, "kv_lora_rank": 512, "q_lora_rank": null,
      "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128, "vocab_size": 163840})");
  expect_listed_shape("Qwen3-Next-80B", R"({"model_type": "qwen3_next", "hidden_size": 2048,
      "num_hidden_layers": 48, "num_attention_heads": 16, "num_key_value_heads": 2, "head_dim": 256,
      "linear_num_key_heads": 16, "linear_num_value_heads": 32, "linear_key_head_dim": 128,
      "linear_value_head_dim": 128, "linear_conv_kernel_dim": 4, "num_experts": 512,
      "num_experts_per_tok": 10, "moe_intermediate_size": 512,
      "shared_expert_intermediate_size": 512, "vocab_size": 151936})");
  expect_listed_shape("Nemotron-3-Nano-4B", R"({"model_type": "nemotron_h", "hidden_size": 3136,
      "num_hidden_layers": 42, "intermediate_size": 12544, "num_attention_heads": 40,
      "num_key_value_heads": 8, "head_dim": 128, "vocab_size": 131072, "conv_kernel": 4,
      "hybrid_override_pattern": "M-M-M-MM-M-M*-M-M*-M-M-M*-M-M-MM*-MMM-M-M-",
      "mamba_num_heads": 96, "mamba_head_dim": 80, "n_groups": 8, "ssm_state_size": 128})");
  expect_listed_shape("LFM2-1.2B", R"({"model_type": "lfm2", "hidden_size": 2048,
      "num_hidden_layers": 16, "block_ff_dim": 12288, "num_attention_heads": 32, "conv_L_cache": 3,
      "num_key_value_heads": 8, "vocab_size": 65536, "full_attn_idxs": [2, 5, 8, 10, 12, 14]})");
}

TEST(ConfigShape, AWindowCountsOnlyWhereTheModelUsesIt) {
  for (
      const auto& [changes, windowed] : std::initializer_list<std::pair<const char*, double>>{
          {R"({"model_type": "mistral", "sliding_window": 4096})", 32},
          {R"({"model_type": "phi3", "sliding_window": 262144})", 0},
          {R"({"model_type": "qwen2", "sliding_window": 4096})", 0},
          {R"({"model_type": "qwen2", "sliding_window": 4096, "use_sliding_window": true,
                "max_window_layers": 28})",
           4},
          {R"({"model_type": "gemma2", "sliding_window": 4096})", 16},
          {R"({"model_type": "exaone4", "sliding_window": 4096, "sliding_window_pattern": "LLLG"})",
           24},
      })
    EXPECT_EQ(llama_with(changes)->window_layers, windowed) << changes;
}

TEST(ConfigShape, WhatIsNotUnderstoodIsAGuess) {
  EXPECT_EQ(llama_with(R"({"model_type": "newcomer", "rope_theta": 1e6})")->shape, Shape::read);
  for (const char* changes : {
           R"({"model_type": "newcomer", "compress_ratios": [4, 128]})",
           R"({"model_type": "newcomer", "sliding_window": 512})",
           R"({"model_type": "newcomer", "hidden_act": "relu2"})",
           R"({"model_type": "newcomer", "block_configs": [{}]})",
           R"({"layer_types": ["full_attention", "retention"]})",
           R"({"layer_types": 7})",
           R"({"hybrid_override_pattern": "M*"})",
           R"({"model_type": "mistral", "num_attention_heads": "32"})",
           R"({"model_type": "mistral", "intermediate_size": -1})",
           R"({"num_experts": 64})",
           R"({"is_encoder_decoder": true})",
       }) {
    const Model model = llama_with(changes).value();
    EXPECT_EQ(model.shape, Shape::guessed) << changes;
    EXPECT_FALSE(model.why_unread.empty()) << changes;
  }
  for (const char* changes :
       {R"({"num_hidden_layers": 1e9})", R"({"vocab_size": null})", "[]", "3"})
    EXPECT_FALSE(llama_with(changes)) << changes;
}

TEST(ConfigShape, ALayerMayHaveKeysOfItsOwn) {
  const Model wider = llama_with(R"({"per_layer_config": {"05": {"head_dim": 256}}})").value();
  EXPECT_EQ(wider.full_kv_bytes, 33 * 4096);
  EXPECT_EQ(wider.shape, Shape::read);
  EXPECT_EQ(llama_with(R"({"per_layer_config": {"5": {"sliding_window": 8}}})")->shape,
            Shape::guessed);
}

TEST(ConfigShape, PythonsInfinitiesBecomeNullOutsideText) {
  EXPECT_EQ(parse_model_config(R"([Infinity, -Infinity, NaN, "a \" NaN", -1])")->dump(),
            R"([null,null,null,"a \" NaN",-1])");
  EXPECT_EQ(parse_model_config(R"({"quantization_config": {"a": [1], "bits": 4}, "b": 2})")->dump(),
            R"({"quantization_config":{"bits":4},"b":2})");
  EXPECT_FALSE(parse_model_config("{").has_value());
}

}  // namespace ecocompute
