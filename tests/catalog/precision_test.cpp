#include "catalog/precision.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace ecocompute {

TEST(Precision, EverySpellingHasOneName) {
  for (const auto& [typed, name] : {std::pair{" q4-k-m ", "Q4_K_M"},
                                    {"f16", "FP16"},
                                    {"half", "FP16"},
                                    {"bfloat16", "BF16"},
                                    {"float32", "FP32"},
                                    {"16-bit", "16-BIT"},
                                    {"awq", "AWQ_INT4"},
                                    {"4bit-GPTQ", "GPTQ_INT4"},
                                    {"gptq-int8", "GPTQ_INT8"},
                                    {"int8 default", "INT8"},
                                    {"UD-Q4_K_XL", "UD_Q4_K_XL"}}) {
    EXPECT_EQ(Precision(typed).name, name);
    EXPECT_EQ(Precision(name).name, name);
  }
}

TEST(Precision, AnUnknownNameStaysTextAndClaimsNothing) {
  const Precision label("my-v2");
  EXPECT_EQ(label.name, "MY_V2");
  EXPECT_EQ(label.family, Precision::Family::unknown);
  EXPECT_FALSE(label.bits || label.named_bits() || label.least_bits() || label.gguf_format());
  EXPECT_FALSE(label.is_recognized() || label.is_16_bit() || label.ruins_quality());
  EXPECT_TRUE(Precision("  ").empty());
}

TEST(Precision, ANameTellsItsWidth) {
  for (const auto& [typed, width] : {std::pair{"Q4_K_M", 4},
                                     {"IQ2_XXS", 2},
                                     {"W4A16", 4},
                                     {"AWQ", 4},
                                     {"4-bit", 4},
                                     {"8bit", 8},
                                     {"NVFP4", 4},
                                     {"UD-Q8_K_XL", 8},
                                     {"BF16", 16},
                                     {"F32", 32}}) {
    EXPECT_EQ(Precision(typed).named_bits(), width) << typed;
  }
  EXPECT_EQ(Precision("FP8_KV").bits, 8);
  EXPECT_FALSE(Precision("FP8_KV").is_recognized());
}

TEST(Precision, AVariantIsALittleWiderThanItsBaseButMayBeNarrower) {
  const Precision variant("UD-Q4_K_XL");
  EXPECT_TRUE(variant.is_gguf_variant());
  EXPECT_EQ(variant.variant_base().name, "Q4_K");
  EXPECT_GT(variant.bits, variant.variant_base().bits);
  EXPECT_LT(variant.least_bits(), variant.variant_base().bits);
  EXPECT_FALSE(variant.gguf_format());
  EXPECT_EQ(Precision("Q8_K_XL").variant_base(), kQ8_0);
  EXPECT_FALSE(Precision("Q3_K_L").is_gguf_variant());
  EXPECT_FALSE(Precision("Q4_K_BANANA").is_gguf());
}

TEST(Precision, EveryGgufNameLeadsToAFileType) {
  for (const Precision& precision : measurable_precisions()) {
    const auto format = precision.gguf_format();
    EXPECT_EQ(format && format->gguf_file_type, precision.is_gguf() || precision.is_unquantized())
        << precision.name;
  }
  EXPECT_EQ(Precision("q4_k").gguf_format().value().name, "Q4_K_M");
  EXPECT_EQ(kMxfp4.gguf_format(), kMxfp4Moe);
}

TEST(Precision, AboutThreeBitsRuinAModel) {
  for (const char* name : {"Q2_K", "UD-Q2_K_XL", "IQ3_XXS", "IQ1_M"})
    EXPECT_TRUE(Precision(name).ruins_quality()) << name;
  for (const char* name : {"Q3_K_S", "NF4", "FP16"})
    EXPECT_FALSE(Precision(name).ruins_quality()) << name;
}

TEST(Precision, WhatCannotBeMeasuredIsRefusedWithASuggestion) {
  EXPECT_NO_THROW(require_measurable("fp8"));
  for (const auto& [typed, likely] : {std::pair{"q4_k_n", "Q4_K"}, {"nf5", "NF4"}}) {
    try {
      require_measurable(typed);
      ADD_FAILURE() << typed;
    } catch (const Error& error) {
      EXPECT_TRUE(error.remedy().starts_with(std::string("Did you mean ") + likely))
          << error.remedy();
    }
  }
}

}  // namespace ecocompute
