#include "advice/words/free_text.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"

namespace ecocompute {
namespace free_text_test {

/// The words must give just these settings, and no word may be left over.
void expect_reads(const char* words, const SettingTexts& wanted) {
  const ReadQuestion read = read_question(words);
  EXPECT_EQ(read.settings, wanted) << words;
  EXPECT_EQ(read.unknown_words, std::vector<std::string>{}) << words;
}

/// The same for a question that is also about 8B on a 4090.
void expect_also(const std::string& words, SettingTexts wanted) {
  wanted.insert({{"model", {"8B"}}, {"gpu", {"4090"}}});
  expect_reads(("8B on a 4090, " + words).c_str(), wanted);
  expect_reads((words + ", 8B on a 4090").c_str(), wanted);
}

TEST(FreeText, ReadsALengthOnEitherSideOfItsWord) {
  for (const char* words : {"with 32k context", "ctx=32k", "num_ctx 32k", "32k"})
    expect_also(words, {{"context-length", {"32k"}}});
  expect_reads("8B, 32k context, 4090",
               {{"context-length", {"32k"}}, {"gpu", {"4090"}}, {"model", {"8B"}}});
  expect_also("context window of 16384 tokens", {{"context-length", {"16384"}}});
  expect_also("2,000-token prompts and 500 token answers",
              {{"prompt-tokens", {"2000"}}, {"tokens", {"500"}}});
  expect_also("context 8k prompt 512", {{"context-length", {"8k"}}, {"prompt-tokens", {"512"}}});
  expect_also("8k context 2k prompts", {{"context-length", {"8k"}}, {"prompt-tokens", {"2k"}}});
  expect_also("batch 32 prompt 1024", {{"batch-size", {"32"}}, {"prompt-tokens", {"1024"}}});
}

TEST(FreeText, TakesNoCountOfTokensForAModel) {
  expect_also("with 1M context", {{"context-length", {"1m"}}});
  expect_also("2 million tokens a day", {{"tokens-per-day", {"2 million"}}});
}

TEST(FreeText, ReadsWattsMemoryAndTheCache) {
  expect_also("capped at 200 W", {{"power-limit", {"200"}}});
  expect_also("a 250W limit and a 100 watt host",
              {{"power-limit", {"250"}}, {"host-watts", {"100"}}});
  expect_reads("70B on a 3060 12GB and 128 GB of RAM",
               {{"ram-gb", {"128"}}, {"gpu", {"3060 12GB"}}, {"model", {"70B"}}});
  expect_reads("70B on a 3060 with 12GB VRAM, 64GB RAM",
               {{"ram-gb", {"64"}}, {"gpu", {"3060 with 12GB VRAM"}}, {"model", {"70B"}}});
  expect_also("w/ 32gb ram", {{"ram-gb", {"32"}}});
  expect_also("Q4_K_M with a q8 KV cache", {{"kv-cache", {"q8_0"}}, {"precision", {"Q4_K_M"}}});
  expect_also("q4 kv cache at q8", {{"kv-cache", {"q8_0"}}, {"precision", {"q4"}}});
}

TEST(FreeText, SixteenBitsAreTheSubjectOnlyWhereNothingElseIs) {
  expect_also("in FP16", {{"precision", {"FP16"}}});
  expect_also("should I quantize my FP16 model?", {});
  expect_also("NF4 instead of bf16", {{"precision", {"NF4"}}});
}

TEST(FreeText, AFormatOrAnEngineMayHaveSeveralWords) {
  for (const char* format : {"q4 k m", "4-bit AWQ", "4 bit", "UD Q4 K XL", "mlx 4bit", "gptq int8"})
    expect_also(format, {{"precision", {format}}});
  for (const char* engine : {"LM Studio", "llama cpp", "llama-server", "TensorRT LLM", "exllamav2"})
    expect_also(engine, {{"engine", {engine}}});
  expect_also("gguf", {{"engine", {"llama.cpp"}}});
  expect_also("gguf or awq", {{"precision", {"gguf", "awq"}}});
}

TEST(FreeText, OnlyOneFormatOfTheSameEngineCanBeTheBaseline) {
  expect_also("q4 vs q8", {{"precision", {"q4"}}, {"baseline", {"q8"}}});
  expect_also("q8 vs q4", {{"precision", {"q8", "q4"}}});
  expect_also("Q4_K_M vs AWQ", {{"precision", {"Q4_K_M", "AWQ"}}});
}

TEST(FreeText, KeepsATagAPathOrALinkWhole) {
  for (const std::string model :
       {"qwen3:32b-q4_K_M", "llama4:scout", "hf.co/bartowski/X-GGUF:Q4_K_M", "./models/My.gguf",
        "mlx-community/Qwen3-8B-4bit", "https://ollama.com/library/qwen3:8b", "Qwen3-8B-AWQ"})
    expect_reads((model + " on a T4?").c_str(), {{"model", {model}}, {"gpu", {"T4"}}});
}

TEST(FreeText, JoinsTheWordsOfAModelsName) {
  for (const std::string model : {"llama 3.1 8b instruct", "deepseek r1 distill qwen 14b", "phi 4",
                                  "mistral small 3.2", "Qwen3 30B A3B", "gpt oss", "glm 4.5 air"}) {
    expect_reads((model + " 2 x 3090").c_str(),
                 {{"model", {replace_all(model, " ", "-")}}, {"gpu", {"2 x 3090"}}});
  }
  expect_reads("qwen3 4 x 3090", {{"model", {"qwen3"}}, {"gpu", {"4 x 3090"}}});
}

TEST(FreeText, SeveralNamesMakeAList) {
  expect_reads("14B at Q4 or 8B at Q8 on a 3060?",
               {{"model", {"14B", "8B"}}, {"precision", {"Q4", "Q8"}}, {"gpu", {"3060"}}});
  expect_reads("two 3090s or a 6000 Ada", {{"gpu", {"two 3090s", "6000 Ada"}}});
  expect_reads("7b/14b on 3090,4090", {{"model", {"7b", "14b"}}, {"gpu", {"3090", "4090"}}});
  EXPECT_TRUE(read_question("70b on 3090 + 3060").mixes_cards);
  EXPECT_FALSE(read_question("70b on a 3090 or an AI Max+ 395").mixes_cards);
}

TEST(FreeText, PassesOnANameThatMustBeRefused) {
  expect_reads("8b nf5 on a Radeon 780M",
               {{"model", {"8b"}}, {"precision", {"nf5"}}, {"gpu", {"Radeon 780M"}}});
}

TEST(FreeText, NamesWhatItPassesOver) {
  EXPECT_EQ(read_question("8B on a 4090 with speculative decoding at 95c").notes(),
            std::vector<std::string>{
                "These words were not understood, and are ignored: speculative, decoding, 95c."});
}

TEST(FreeText, TakesNothingFromAPhraseThatItDoesNotUnderstand) {
  const SettingTexts rest{{"model", {"8B"}}, {"gpu", {"4090"}}};
  for (const std::string phrase :
       {"1M tokens", "10 million tokens a month", "100k tokens per hour", "50k requests a day",
        "10k users", "under $2k", "650 W power supply", "850w psu", "64GB", "the file is 5 GB",
        "not AWQ", "without vllm", "24 tok/s"}) {
    const ReadQuestion read = read_question("8B on a 4090 " + phrase);
    EXPECT_EQ(read.settings, rest) << phrase;
    EXPECT_FALSE(read.unknown_words.empty()) << phrase;
  }
  EXPECT_EQ(read_question("8B, 5000 tokens").settings, (SettingTexts{{"model", {"8B"}}}));
}

TEST(FreeText, GivesASizeToTheCardOnlyIfItMayBeItsVram) {
  for (const std::string card : {"A100 40", "4090 48GB", "2x3090 48gb", "3090 with 64GB VRAM"})
    expect_reads(("8B on " + card).c_str(), {{"model", {"8B"}}, {"gpu", {card}}});
  expect_reads("3090 x2 for 8B, 48 GB of VRAM", {{"model", {"8B"}}, {"gpu", {"2x 3090 48GB"}}});
  expect_reads("8B, 24gb vram", {{"model", {"8B"}}, {"memory-gb", {"24"}}});
  expect_also("64gb system memory", {{"ram-gb", {"64"}}});
}

TEST(FreeText, KeepsTheWordsOfAnUnknownCardTogether) {
  for (const std::string card : {"m4 ultra", "4090 ti", "4090m", "780m"})
    expect_reads(("8B on " + card).c_str(), {{"model", {"8B"}}, {"gpu", {card}}});
}

TEST(FreeText, TakesTheWidthOfTheCacheForNoFormatOfTheWeights) {
  expect_also("4-bit KV cache", {{"kv-cache", {"q4_0"}}});
  expect_also("kv cache in 8 bit", {{"kv-cache", {"q8_0"}}});
  expect_also("vllm, int8 kv cache", {{"kv-cache", {"fp8"}}, {"engine", {"vllm"}}});
  expect_also("q5_1 kv cache", {{"kv-cache", {"q5_1"}}});
}

TEST(FreeText, MakesOneModelOfItsSizesAndItsName) {
  expect_reads("32b qwen3", {{"model", {"qwen3-32b"}}});
  expect_reads("a 30B mixture of experts with 3B active", {{"model", {"30B-MoE-A3B"}}});
  expect_reads("8b, qwen3 32b", {{"model", {"8b", "qwen3-32b"}}});
}

TEST(FreeText, ReadsAnyWordsWithoutAFault) {
  const std::vector<std::string> parts{
      "q4", "qwen3", "gpt-oss-20b", "x",   "2",    "3090", "s",    "kv", "vs",
      "/",  ":",     "(",           ",",   ".",    "-",    "k",    "gb", "tokens/day",
      "a",  "",      "gguf",        "ctx", "\xc3", "bit",  "dual", "of", "million"};
  for (const std::string& first : parts) {
    for (const std::string& second : parts) {
      for (const char* between : {"", " "})
        EXPECT_NO_THROW(read_question(first + between + second)) << first << between << second;
    }
  }
}

}  // namespace free_text_test
}  // namespace ecocompute
