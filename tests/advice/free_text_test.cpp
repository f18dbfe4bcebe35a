#include "advice/words/free_text.hpp"

#include <gtest/gtest.h>

namespace ecocompute {
namespace free_text_test {

/// Each of `wanted` must be read, and no word may be left over.
void expect_reads(const char* words, const char* wanted) {
  const ReadQuestion read = read_question(words);
  const Json parameters = Json::parse(wanted);
  for (const auto& [name, value] : parameters.items())
    EXPECT_EQ(find(read.parameters, name), value) << words << ": " << name;
  EXPECT_EQ(read.not_understood, std::nullopt) << words;
}

TEST(FreeText, ReadsALengthOnEitherSideOfItsWord) {
  expect_reads("8B with 32k context on a 4090", R"({"ctx": 32768, "gpu": "4090"})");
  expect_reads("8B, 32k context, 4090", R"({"ctx": 32768, "gpu": "4090"})");
  expect_reads("4090 8B context window of 16384 tokens", R"({"ctx": "16384"})");
  expect_reads("8B on a 4090 with 2000 token prompts", R"({"prompt_tokens": "2000"})");
  expect_reads("2,000-token prompts and 500 token answers, 8B, H100",
               R"({"prompt_tokens": "2000", "tokens": "500", "model": "8b"})");
  expect_reads("8B T4 context 8k prompt 512", R"({"ctx": 8192, "prompt_tokens": "512"})");
  expect_reads("8B 8k context 2k prompts 3090", R"({"ctx": 8192, "prompt_tokens": 2048})");
  expect_reads("8B T4 batch 32 prompt 1024", R"({"batch": "32", "prompt_tokens": "1024"})");
}

TEST(FreeText, TakesNoCountOfTokensForAModel) {
  expect_reads("7B on a 4090 with 1M context", R"({"model": "7b", "ctx": 1048576})");
  expect_reads("8B on a T4, 2 million tokens a day", R"({"model": "8b", "tokens_per_day": 2e6})");
}

TEST(FreeText, ReadsWattsMemoryAndTheCache) {
  expect_reads("8B on a 3090 capped at 200 W", R"({"power_limit_w": "200", "gpu": "3090"})");
  expect_reads("8B, 3090 with a 250W limit and a 100 watt host",
               R"({"power_limit_w": "250", "host_watts": "100"})");
  expect_reads("70B q4_k_m on a 3060 12GB and 128 GB of RAM",
               R"({"ram_gb": "128", "gpu": "3060 12gb"})");
  expect_reads("14B Q4_K_M on a 3060 with a q8_0 KV cache",
               R"({"kv_cache": "q8_0", "precision": "Q4_K_M"})");
}

TEST(FreeText, SixteenBitsAreTheSubjectOnlyWhereNothingElseIs) {
  expect_reads("8B in FP16 on a 4090", R"({"precision": "fp16"})");
  expect_reads("should I quantize my FP16 8B on a 4090?", R"({"precision": null})");
  expect_reads("NF4 instead of bf16 for 8B on a 4090", R"({"precision": "NF4"})");
}

TEST(FreeText, SeveralNamesMakeAList) {
  expect_reads("14B at Q4 or 8B at Q8 on a 3060?",
               R"({"model": ["14b", "8b"], "precision": ["Q4_K_M", "Q8_0"]})");
  expect_reads("Qwen3-32B on two 3090s or a 4090",
               R"({"gpu": ["2x 3090", "4090"], "cards": null})");
  expect_reads("8B on 3090,4090", R"({"gpu": ["3090", "4090"]})");
  expect_reads("70B 4-bit AWQ on an H100", R"({"precision": "AWQ_INT4"})");
}

TEST(FreeText, NamesWhatItPassesOver) {
  EXPECT_EQ(read_question("8B on a 4090 with speculative decoding at 95c").not_understood,
            "These words were not understood, and the answer ignores them: speculative, decoding, "
            "95c.");
}

}  // namespace free_text_test
}  // namespace ecocompute
