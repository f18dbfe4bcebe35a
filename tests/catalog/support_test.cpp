#include "catalog/support.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "model/stack.hpp"

namespace ecocompute {
namespace {

struct SupportCase {
  const char* card;
  const char* engine;
  const char* precision;
  const char* stack = "";
  /// A part of the reason, for a case that cannot run.
  const char* reason = "";
};

std::optional<std::string> refusal_in(const SupportCase& asked) {
  const Engine engine = engine_named(asked.engine);
  return why_unsupported(engine, engine.resolve(asked.precision), card_named(asked.card, ""),
                         asked_versions(asked.stack));
}

TEST(Support, WhatAnEngineLacksIsRefusedWithItsReason) {
  for (const SupportCase& asked : std::initializer_list<SupportCase>{
           {"B200", "vllm", "NVFP4", "vllm=0.4.0", "too old for NVFP4"},
           {"4090", "vllm", "NVFP4", "vllm0.8.5", "before Blackwell"},
           {"H100", "vllm", "FP8", "vllm=v0.3.3", "too old for FP8"},
           {"A100", "vllm", "FP8", "vllm=0.4.2", "before Ada"},
           {"H100", "vllm", "MXFP4", "vllm=0.9.2", "too old for MXFP4"},
           {"5090", "vllm", "FP16", "vllm=0.6.3.post1", "too old for Blackwell"},
           {"B200", "sglang", "NVFP4", "sglang=0.3.0", "too old"},
           {"B200", "trtllm", "FP8", "trtllm=0.12.0", "too old"},
           {"4090", "llama.cpp", "MXFP4", "llamacpp-b5000", "too old"},
           {"4090", "ollama", "MXFP4", "ollama=0.9.6", "too old"},
           {"4090", "transformers", "NF4", "bitsandbytes=0.38.1", "too old"},
           {"M4 Max", "transformers", "NF4", "bitsandbytes=0.43.3", "too old"},
           {"4090", "vllm", "NF4", "vllm=0.36", "bitsandbytes"},
           {"4090", "vllm", "NF4", "", "bitsandbytes"},
           {"4090", "vllm", "Q4_K_M", "", "GGUF"},
           {"V100", "vllm", "FP16", "vllm=0.36.0", "Turing"},
           {"T4", "sglang", "FP8", "", "Ampere"},
           {"2080 Ti", "sglang", "AWQ", "", "Ampere"},
           {"1080 Ti", "vllm", "FP16", "", "Volta"},
           {"7900 XTX", "vllm", "FP8", "", "RDNA 4"},
           {"MI210", "sglang", "FP8", "", "RDNA 4"},
           {"MI50", "vllm", "GPTQ", "", "this old"},
           {"Arc B580", "vllm", "NVFP4", "", "NVIDIA"},
           {"Arc B580", "trtllm", "FP16", "", "NVIDIA"},
           {"M4 Max", "vllm", "FP16", "", "on a Mac"},
           {"M4 Max", "transformers", "FP8", "", "Apple"},
           {"M4 Max", "mlx", "Q4_K_M", "", "its own formats"},
           {"4090", "mlx", "MLX_4BIT", "", "Apple"},
           {"4090", "vllm", "MLX_4BIT", "", "only in mlx"},
           {"H100", "trtllm", "NF4", "", "no kernels"},
           {"4090", "vllm", "FP8", "vllm=0.4.1", "an Ada card"},
           {"4090", "vllm", "Q4_K_M", "vllm=0.5.4", "too old for GGUF"},
           {"5090", "vllm", "FP16", "vllm=0.7.3", "too old for Blackwell"},
           {"T4", "vllm", "FP8", "vllm=0.13.0", "Turing"},
           {"H100", "vllm", "W4A8", "vllm=0.10.1", "too old"},
           {"H100", "sglang", "MXFP4", "sglang=0.4.10.post2", "too old"},
           {"H100", "sglang", "NVFP4", "sglang=0.5.10", "before Blackwell"},
           {"T4", "sglang", "FP8", "sglang=0.4.6", "Ampere"},
           {"V100", "sglang", "FP16", "sglang=0.4.6", "Turing"},
           {"V100", "trtllm", "FP16", "trtllm=0.15.0", "Ampere"},
           {"4090", "llama.cpp", "MXFP4", "llama.cpp=b6090", "too old"},
           {"7900 XTX", "transformers", "NF4", "bitsandbytes=0.48.2", "too old"},
           {"Arc B580", "transformers", "NF4", "bitsandbytes=0.47.0", "too old"},
           {"RX 5700 XT", "vllm", "AWQ", "", "this old"},
           {"MI300X", "vllm", "NVFP4", "", "emulates"},
           {"MI300X", "sglang", "Q4_K_M", "", "NVIDIA"},
       }) {
    EXPECT_TRUE(contains(refusal_in(asked).value_or("it runs"), asked.reason))
        << asked.card << ", " << asked.precision << ": " << refusal_in(asked).value_or("it runs");
  }
}

TEST(Support, WhatRunsIsNotRefused) {
  for (const SupportCase& asked : std::initializer_list<SupportCase>{
           {"B200", "vllm", "NVFP4", "vllm=0.11.0"},
           {"H100", "vllm", "FP8", "vllm=0.4"},
           {"H100", "vllm", "FP8", "vllm=nightly"},
           {"H100", "vllm", "INT8"},
           {"T4", "vllm", "FP8"},
           {"V100", "vllm", "GPTQ"},
           {"4090", "vllm", "NF4", "vllm=0.27.1"},
           {"4090", "vllm", "NF4", "vllm=0.36.0,vllm-bnb-plugin=0.1"},
           {"4090", "llama.cpp", "MXFP4", "llama.cpp=3c585b3"},
           {"RX 9070 XT", "vllm", "FP8"},
           {"R9700", "transformers", "FP8_DYN"},
           {"MI300X", "sglang", "FP8"},
           {"M4 Max", "ollama", "Q4_K_M"},
           {"M4 Max", "mlx", "MLX_8BIT"},
           {"M4 Max", "lm-studio", "MLX_4BIT"},
           {"4090", "vllm", "Q4_K_M", "vllm=0.5.5"},
           {"T4", "vllm", "FP8", "vllm=0.14.0"},
           {"V100", "vllm", "NF4", "vllm=0.19.1"},
           {"T4", "sglang", "AWQ", "sglang=0.4.6"},
           {"V100", "trtllm", "FP16", "trtllm=0.13.0"},
           {"7900 XTX", "vllm", "NF4", "vllm=0.27.1"},
           {"MI300X", "sglang", "NVFP4"},
           {"5090", "llama.cpp", "NVFP4"},
           {"Arc B580", "vllm", "W8A8"},
           {"Prototype X", "vllm", "NVFP4"},
       }) {
    EXPECT_EQ(refusal_in(asked), std::nullopt) << asked.card << ", " << asked.precision;
  }
}

}  // namespace
}  // namespace ecocompute
