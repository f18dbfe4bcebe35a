// What people call formats, cards, engines and models.
#include <gtest/gtest.h>

#include "base/text.hpp"
#include "catalog/config_format.hpp"
#include "catalog/format_words.hpp"
#include "catalog/model_config.hpp"
#include "catalog/model_family.hpp"
#include "catalog/model_table.hpp"
#include "catalog/stated_format.hpp"
#include "catalog/typed_card.hpp"

namespace ecocompute {
namespace typed_names_test {

using Pairs = std::vector<std::pair<std::string, std::string>>;

std::string meanings(const std::string& typed, const Engine& engine = {}) {
  std::string names;
  for (const Precision& format : format_meanings(typed, engine))
    names += (names.empty() ? "" : " ") + format.name;
  return names;
}

TEST(TypedFormat, EveryFormatIsReadWithAnyMarksOrNone) {
  std::vector<Precision> formats = measurable_precisions();
  formats.insert(formats.end(), {"UD_Q4_K_XL", "Q6_K_L", kAwq, kNvfp4, kMlx4Bit, kW8A8});
  for (const Precision& format : formats) {
    for (const char* mark : {"", "-", " ", "."})
      EXPECT_EQ(spelt_format(replace_all(lower(format.name), "_", mark)), format) << format.name;
  }
}

TEST(TypedFormat, ALooseWordMeansTheUsualFormatsOfItsKind) {
  for (const auto& [typed, meant] : Pairs{{"Q4", "Q4_K_M Q4_0 IQ4_XS"},
                                          {"q8", "Q8_0"},
                                          {"8 bit", "Q8_0 FP8 INT8 MLX_8BIT"},
                                          {"bnb-4bit", "NF4"},
                                          {"load_in_8bit", "INT8"},
                                          {"GGUF 6-bit", "Q6_K"},
                                          {"i1-Q4_K_M", "Q4_K_M"},
                                          {"awq_marlin", "AWQ_INT4"},
                                          {"GPTQ-Int8", "W8A16"},
                                          {"unquantized", "FP16"},
                                          {"Q4_K_BANANA", ""},
                                          {"exl2", ""},
                                          {"4b", ""},
                                          {"", ""}})
    EXPECT_EQ(meanings(typed), meant) << typed;
}

TEST(TypedFormat, TheEngineNarrowsAWidth) {
  EXPECT_EQ(meanings("int4", kVllm), "AWQ_INT4 GPTQ_INT4");
  EXPECT_EQ(meanings("fp4", kVllm), "NVFP4 MXFP4");
  EXPECT_EQ(meanings("q4", kMlx), "MLX_4BIT");
  EXPECT_EQ(meanings("4bit", kTransformers), "NF4");
  EXPECT_EQ(conventional_meaning(format_meanings("q4"), kOllama), Precision("Q4_K_M"));
  EXPECT_FALSE(conventional_meaning(format_meanings("q4"), kLlamaCpp));
}

TEST(TypedFormat, ANameStatesItsFormat) {
  for (const auto& [name, meant] : Pairs{{"llama3.1:8b-instruct-q8_0", "Q8_0"},
                                         {"hf.co/unsloth/X-GGUF:UD-Q4_K_XL", "UD_Q4_K_XL"},
                                         {"mistral-7b-instruct-v0.2.Q5_K_M.gguf", "Q5_K_M"},
                                         {"unsloth/Qwen3-8B-unsloth-bnb-4bit", "NF4"},
                                         {"mlx-community/Qwen3-8B-4bit", "MLX_4BIT"},
                                         {"lmstudio-community/Qwen3-8B-MLX-8bit", "MLX_8BIT"},
                                         {"RedHatAI/Qwen3-8B-quantized.w4a16", "W4A16"},
                                         {"Qwen/Qwen3-8B-FP8", "FP8"},
                                         {"nvidia/Llama-3.3-70B-Instruct-FP4", "NVFP4"},
                                         {"gemma3:12b-it-qat", "Q4_0"},
                                         {"Qwen3-8B-F16.gguf", ""},
                                         {"Qwen/Qwen3-4B", ""},
                                         {"QwQ-32B", ""}})
    EXPECT_EQ(stated_format({.name = name}).name, meant) << name;
  EXPECT_TRUE(is_uncovered_format(format_words_in_name("turboderp/Llama-3.1-8B-exl2")));
}

TEST(TypedFormat, AConfigurationStatesItsFormat) {
  const std::string groups =
      R"("quant_method": "compressed-tensors", "config_groups": {"group_0": )";
  for (const auto& [keys, meant] :
       Pairs{{R"("quant_method": "awq", "bits": 4, "modules_to_not_convert": ["a"])", "AWQ_INT4"},
             {R"("quant_method": "bitsandbytes", "bnb_4bit_quant_type": "nf4")", "NF4"},
             {R"("quant_method": "bitsandbytes", "load_in_8bit": true)", "INT8"},
             {R"("quant_method": "modelopt", "quant_algo": "NVFP4")", "NVFP4"},
             {R"("group_size": 64, "bits": 6, "model.layers.0": {"bits": 8})", "MLX_6BIT"},
             {groups + R"({"weights": {"num_bits": 4, "type": "int"}}})", "W4A16"},
             {groups + R"({"weights": {"num_bits": 8, "type": "float"}}})", "FP8"},
             {R"("quant_method": 7, "bits": "many", "config_groups": 1)", ""}}) {
    const Json config = parse_model_config(R"({"quantization_config": {)" + keys + "}}").value();
    EXPECT_EQ(meanings(format_in_config(config)), meant) << keys;
  }
}

TEST(TypedCard, IsReadWithItsCount) {
  for (const char* text : {"dual 3090", "Dual RTX 3090s", "2x3090", "2 × RTX 3090", "3090x2",
                           "3090 x 2", "3090 2x", "two 3090's", "a pair of 3090s", "3090:2"}) {
    const TypedCard typed = read_typed_card(text);
    EXPECT_EQ(find_typed_card(typed).value_or(Card()).name, "RTX 3090") << text;
    EXPECT_EQ(typed.count, 2) << text;
  }
  for (const Card& card : known_cards()) {
    const TypedCard typed = read_typed_card("quad " + card.name);
    EXPECT_EQ(find_typed_card(typed).value_or(Card()).name, card.name);
    EXPECT_EQ(typed.count, 4) << card.name;
  }
  for (const char* text : {"Arc X 2000", "RX 64", "24 GB", "MI400X"})
    EXPECT_FALSE(read_typed_card(text).count) << text;
}

TEST(TypedCard, MayBeLoose) {
  for (const auto& [text, meant] : Pairs{{"4070TiS", "RTX 4070 Ti Super"},
                                         {"4070 super ti", "RTX 4070 Ti Super"},
                                         {"4080s", "RTX 4080 Super"},
                                         {"two 4080s", "RTX 4080"},
                                         {"rtx 6000 pro", "RTX PRO 6000 Blackwell"},
                                         {"A100 40", "A100 SXM4 40GB"},
                                         {"4060ti 16", "RTX 4060 Ti 16GB"},
                                         {"m4 pro 48", "M4 Pro"},
                                         {"4090 12", ""},
                                         {"rtx 4050", "RTX 4050 Laptop"},
                                         {"ASUS TUF RTX 4090 OC", "RTX 4090"},
                                         {"GPU 0: Tesla T4 (UUID: GPU-1)", "T4"}})
    EXPECT_EQ(find_typed_card(read_typed_card(text)).value_or(Card()).name, meant) << text;
}

TEST(TypedCard, ASuggestionNeverCrossesMakers) {
  for (const auto& [text, maker] : {std::pair{"Radeon 5060", Vendor::amd},
                                    {"RX 4090", Vendor::amd},
                                    {"RTX 8060", Vendor::nvidia},
                                    {"Arc A100", Vendor::intel},
                                    {"Apple M40", Vendor::apple},
                                    {"5600", Vendor::amd}}) {
    for (const std::string& name : similar_cards(text))
      EXPECT_EQ(find_card(name).value().vendor(), maker) << text << ": " << name;
  }
  EXPECT_EQ(similar_cards("7900").at(0), "RX 7900 XTX");
}

TEST(TypedEngine, AnAppIsKnownByWhatItRuns) {
  for (const char* typed : {"lmstudio", "LM Studio", "KoboldCpp", "llamafile"}) {
    EXPECT_EQ(engine_inside(engine_named(typed)), kLlamaCpp) << typed;
    EXPECT_EQ(engine_to_measure_with(typed), kOpenAi.name) << typed;
  }
  EXPECT_EQ(engine_to_measure_with("llama cpp"), kLlamaCpp.name);
  EXPECT_EQ(engine_to_measure_with("Ollama"), kOllama.name);
}

TEST(TypedModel, AFamilyStandsForItsSizes) {
  for (const auto& [typed, meant] : Pairs{{"TinyLlama", "tinyllama-1.1b"},
                                          {"mistral", "mistral-7b"},
                                          {"Llama 3", "llama-3-8b or llama-3-70b"},
                                          {"gpt-oss", "gpt-oss-20b or gpt-oss-120b"},
                                          {"llama4", "llama-4-scout or llama-4-maverick"},
                                          {"llama", ""},
                                          {"gemma", ""},
                                          {"", ""}})
    EXPECT_EQ(joined_with_or(models_of_family(typed)), meant) << typed;
  EXPECT_TRUE(contains(joined_with_or(similar_models("llama")), "llama-3.3"));
  for (const std::string& name : listed_model_names())
    EXPECT_NO_THROW(models_of_family(name)) << name;
}

TEST(TypedModel, ItsIdOnTheHubKeepsItsTuning) {
  for (const auto& [typed, id] :
       Pairs{{"Qwen2.5-7B-Instruct", "Qwen/Qwen2.5-7B-Instruct"},
             {"qwen2.5 7b", "Qwen/Qwen2.5-7B"},
             {"gemma2:9b-instruct-q8_0", "google/gemma-2-9b-it"},
             {"llama-3.1-8b-instruct", "meta-llama/Llama-3.1-8B-Instruct"},
             {"qwen3-8b-instruct", "Qwen/Qwen3-8B"},
             {"Llama-2-7b-chat", ""}})
    EXPECT_EQ(hub_id_as_named(model_named(typed)), id) << typed;
}

}  // namespace typed_names_test
}  // namespace ecocompute
