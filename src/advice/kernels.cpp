#include "advice/kernels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/precision.hpp"
#include "core/text.hpp"
#include "record/names.hpp"

namespace ecocompute::physics {
namespace {

using Family = Format::Family;

enum Generation { pascal, volta, turing, ampere, ada, hopper, blackwell };

constexpr double kUnmeasuredKernel = 0.35;

/// An architecture that we do not know is taken for a new one.
Generation generation_of(std::string_view arch) {
  constexpr std::array names{"pascal", "volta", "turing", "ampere", "ada", "hopper"};
  return static_cast<Generation>(std::ranges::find(names, arch) - names.begin());
}

/// Also the mixes that publishers name, such as UD_Q4_K_XL: a little wider than their main type.
std::optional<double> gguf_bits(std::string_view name) {
  if (name.starts_with("UD_")) name.remove_prefix(3);
  double extra = 0;
  for (const std::string_view type : {name, name.substr(0, name.rfind('_'))}) {
    for (const Precision& known : known_precisions()) {
      if (known.family == PrecisionFamily::gguf && known.name == type)
        return known.bits_per_weight + extra;
    }
    if (!name.ends_with("_L") && !name.ends_with("_XL")) break;
    extra = 0.25;
  }
  return name == "Q8_K_XL" ? std::optional(9.0) : std::nullopt;
}

/// Other names only tell a width: FP8_KV, for one, leaves the weights alone.
bool is_served_format(std::string_view name) {
  constexpr std::array names{"FP8",     "FP8_DYNAMIC", "FP8_BLOCK", "W8A8", "INT8",  "W8A16",
                             "INT8_WO", "AWQ_INT4",    "GPTQ_INT4", "INT4", "W4A16", "INT4_WO",
                             "W4A8",    "NVFP4",       "NVFP4A16",  "MXFP4"};
  return std::ranges::find(names, name) != names.end();
}

std::string_view eager_kernel(std::string_view precision) {
  if (precision == "INT8") return "bnb8";
  if (precision == "INT8_PURE") return "bnb8_pure";
  if (precision == "FP8_DYN") return "torchao_dynamic";
  return precision == "FP8_WO" ? "torchao" : "bnb4";
}

void choose_gguf(Kernel& kernel, std::string_view precision) {
  kernel.name = contains(precision, "_K") ? "gguf_k" : "gguf";
  if (kernel.format.bits < 4.24 || contains(precision, "Q3")) kernel.name = "gguf_low";
  // The matrices are multiplied as 8-bit integers.
  kernel.arithmetic = 2;
}

/// The oldest NVIDIA cards that run it, from the servers' tables of supported hardware.
std::pair<Generation, const char*> oldest_for(const Format& format, std::string_view precision,
                                              bool tensorrt) {
  if (precision == "W4A8") return tensorrt ? std::pair(ada, "Ada") : std::pair(hopper, "Hopper");
  if (tensorrt && format.family == Family::fp8) return {ada, "Ada"};
  if (tensorrt && format.family == Family::fp4)
    return format.experts_only ? std::pair(hopper, "Hopper") : std::pair(blackwell, "Blackwell");
  if (tensorrt || format.experts_only) return {ampere, "Ampere"};
  if (precision == "BF16") return {ampere, "Ampere"};
  if (format.family == Family::wide || precision == "GPTQ_INT4") return {volta, "Volta"};
  return {turing, "Turing"};
}

void choose_served(Kernel& kernel, std::string_view precision, std::string_view engine,
                   const Card& card, std::string_view options) {
  const Family family = kernel.format.family;
  const bool tensorrt = engine == "tensorrt-llm";
  const bool amd = is_amd_architecture(card.arch);
  const Generation generation = amd ? ampere : generation_of(card.arch);
  const auto [oldest, oldest_name] = oldest_for(kernel.format, precision, tensorrt);
  if (amd && (tensorrt || precision == "NVFP4")) {
    kernel.refusal = fmt::format("{} needs an NVIDIA card", tensorrt ? engine : precision);
  } else if (generation < oldest) {
    kernel.refusal = fmt::format("{} in {} needs an {} card or a newer one", precision, engine,
                                 fmt::format("NVIDIA {}", oldest_name));
  } else if (engine == "vllm" && card.arch == "blackwell" &&
             (precision == "W8A8" || precision == "INT8")) {
    kernel.refusal = "vllm has no INT8 kernels for Blackwell; FP8 is its 8-bit format there";
  }
  if (family == Family::wide) return;

  if (!is_served_format(precision)) kernel.comparable = false;
  const bool has_fp8 = amd ? card.chip == "MI300" : generation >= ada;
  // Servers have MXFP4 kernels of their own only for the accelerators.
  const bool has_fp4 =
      generation == blackwell && (!kernel.format.experts_only || card.memory_kind == "hbm");
  const bool plain = contains(options, "kernel=plain");
  if (precision == "W8A8" || precision == "INT8" || (family == Family::fp8 && has_fp8)) {
    kernel.name = "w8a8";
    kernel.arithmetic = 2;
  } else if (family == Family::fp4 && has_fp4 && precision != "NVFP4A16" &&
             !contains(options, "kernel=")) {
    kernel.name = "w4a4";
    kernel.arithmetic = 4;
  } else if (plain && precision == "AWQ_INT4") {
    kernel.name = "plain_awq";
  } else {
    kernel.name = plain || tensorrt || amd || generation < ampere ? "weight_only" : "marlin";
    if (precision == "W4A8") kernel.arithmetic = 2;
    if (family == Family::fp8 || (family == Family::fp4 && generation < blackwell)) {
      kernel.remark = fmt::format(
          "This card has no {} arithmetic, so only the weights are narrow: it saves reading, and "
          "no computing.",
          family == Family::fp4 ? "FP4" : "FP8");
    }
  }
  // Marlin's rows are from cards with GDDR, where reading is most of a step.
  if (kernel.name == "marlin" && card.memory_kind == "hbm") kernel.doubt = kUnmeasuredKernel / 3;
  if (amd || generation < ampere) kernel.doubt = kUnmeasuredKernel;
  // Its checkpoints bring an 8-bit cache with them.
  if (tensorrt && kernel.arithmetic > 1 && family != Family::int8) kernel.cache_bytes = 1;
}

}  // namespace

std::optional<Runtime> runtime_of(std::string_view engine) {
  if (engine == "transformers") return Runtime::transformers;
  if (engine == "llama.cpp" || engine == "ollama") return Runtime::llama_cpp;
  if (engine == "vllm" || engine == "sglang" || engine == "tensorrt-llm") return Runtime::server;
  return std::nullopt;
}

std::optional<Format> format_of(std::string_view precision) {
  if (is_16_bit(precision)) return Format{};
  if (const auto bits = gguf_bits(precision)) return Format{Family::gguf, *bits};
  if (precision == "FP8") return Format{Family::fp8, 8};
  if (precision == "FP4") return Format{Family::bitsandbytes, 4.5};
  if (const auto known = find_precision(precision)) {
    if (known->family == PrecisionFamily::unquantized)
      return Format{.bits = known->bits_per_weight};
    return Format{
        known->family == PrecisionFamily::torchao ? Family::torchao : Family::bitsandbytes,
        known->bits_per_weight};
  }
  if (precision == "MXFP4") return Format{Family::fp4, 4.25, true};
  if (contains(precision, "FP4")) return Format{Family::fp4, 4.5};
  if (contains(precision, "INT4") || contains(precision, "W4A")) return Format{Family::int4, 4.25};
  if (contains(precision, "FP8")) return Format{Family::fp8, 8};
  if (contains(precision, "INT8") || contains(precision, "W8A")) return Format{Family::int8, 8};
  return std::nullopt;
}

std::optional<Kernel> kernel_for(std::string_view precision, std::string_view engine,
                                 const Card& card, std::string_view options) {
  const auto format = format_of(precision);
  if (!format) return std::nullopt;
  const auto runtime = runtime_of(engine);
  Kernel kernel{.format = *format, .comparable = runtime.has_value()};
  if (runtime == Runtime::server && precision == "INT8") kernel.format.family = Family::int8;
  const Family family = kernel.format.family;
  if (family == Family::gguf) {
    choose_gguf(kernel, precision);
    kernel.comparable = runtime == Runtime::llama_cpp;
  } else if (family == Family::bitsandbytes || family == Family::torchao) {
    kernel.name = eager_kernel(precision);
    kernel.comparable = runtime == Runtime::transformers && !is_amd_architecture(card.arch);
    if (precision == "FP8_DYN" && generation_of(card.arch) < ada)
      kernel.refusal = "FP8_DYN needs FP8 arithmetic, which came with Ada";
  } else if (runtime.value_or(Runtime::server) == Runtime::server) {
    choose_served(kernel, precision, engine, card, options);
    if (!runtime) kernel.refusal.clear();
  } else if (family != Family::wide) {
    kernel.name = "weight_only";
    kernel.comparable = false;
  }
  if (runtime == Runtime::llama_cpp && family != Family::gguf && family != Family::wide)
    kernel.refusal = fmt::format("{} runs only GGUF types, such as Q4_K_M", engine);
  if (contains(options, "kv_cache=") && !contains(options, "kv_cache=f16"))
    kernel.cache_bytes = contains(options, "kv_cache=q4") ? 0.56 : 1;
  return kernel;
}

std::vector<std::string> usual_formats(std::string_view engine) {
  const auto runtime = runtime_of(engine);
  if (runtime == Runtime::server) return {"FP8", "NVFP4", "AWQ_INT4", "GPTQ_INT4", "MXFP4"};
  if (runtime == Runtime::transformers) return {"INT8", "NF4"};
  if (!runtime) return {};
  return {"Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "Q4_0", "IQ4_XS", "Q3_K_M", "Q2_K", "IQ2_M", "IQ1_M"};
}

bool ruins_a_model(std::string_view precision) {
  const auto bits = gguf_bits(precision);
  return bits && (*bits <= 3.1 || contains(precision, "Q2_"));
}

}  // namespace ecocompute::physics
