#include "advice/physics/kernels.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/support.hpp"

namespace ecocompute::physics {
namespace {

using Family = Precision::Family;

constexpr double kUnmeasuredKernel = 0.35;

std::string_view eager_kernel(const Precision& precision) {
  if (precision == kInt8) return "bnb8";
  if (precision == kInt8Pure) return "bnb8_pure";
  if (precision == kFp8Dynamic) return "torchao_dynamic";
  return precision == kFp8WeightOnly ? "torchao" : "bnb4";
}

void choose_gguf(Kernel& kernel, const Precision& precision, const Card& card) {
  // Nearly all the rows of 4 to 6 bits are K-quants. On one machine, Q4_0 and IQ4_XS led Q4_K_M by
  // what their bytes explain, so they share its constants and win no ranking by a guess.
  const bool is_plain = precision.bits >= 8 || precision == kMxfp4Moe;
  kernel.name = is_plain && !precision.is_k_quant() ? "gguf" : "gguf_k";
  if (precision.bits < 4.24 || precision.named_bits() == 3) kernel.name = "gguf_low";
  // On NVIDIA's cards the matrices are multiplied as 8-bit integers.
  if (card.vendor() == Vendor::nvidia) kernel.arithmetic = 2;
}

void choose_served(Kernel& kernel, const Precision& precision, const Engine& engine,
                   const Card& card, std::string_view options) {
  const Family family = precision.family;
  const bool tensorrt = engine == kTensorRtLlm;
  using enum NvidiaGeneration;
  const bool other_vendor = card.vendor() != Vendor::nvidia && card.vendor() != Vendor::unknown;
  const NvidiaGeneration generation = other_vendor ? ampere : nvidia_generation(card.arch);
  if (family == Family::unquantized) return;

  // A name that the catalogue does not list only suggests a width: FP8_KV, for one, leaves the
  // weights alone.
  if (!precision.listed) kernel.comparable = false;
  const bool has_fp8 = card.has_fp8 || generation >= ada;
  // Servers have MXFP4 kernels of their own only for the accelerators.
  const bool has_fp4 =
      generation == blackwell && (precision != kMxfp4 || card.memory_kind == "hbm");
  const bool plain = contains(options, "kernel=plain");
  if (precision == kW8A8 || precision == kInt8 || (family == Family::fp8 && has_fp8)) {
    kernel.name = "w8a8";
    kernel.arithmetic = 2;
  } else if (family == Family::fp4 && has_fp4 && precision != kNvfp4A16 &&
             !contains(options, "kernel=")) {
    kernel.name = "w4a4";
    kernel.arithmetic = 4;
  } else if (plain && precision == kAwq) {
    kernel.name = "plain_awq";
  } else {
    kernel.name =
        plain || tensorrt || other_vendor || generation < ampere ? "weight_only" : "marlin";
    if (precision == kW4A8) kernel.arithmetic = 2;
    if (family == Family::fp8 || (family == Family::fp4 && generation < blackwell)) {
      kernel.remark = fmt::format(
          "This card has no {} arithmetic, so this format saves memory and bandwidth, but no "
          "compute.",
          family == Family::fp4 ? "FP4" : "FP8");
    }
  }
  // Marlin's rows are from cards with GDDR, where reading is most of a step.
  if (kernel.name == "marlin" && card.memory_kind == "hbm") kernel.extra_sd = kUnmeasuredKernel / 3;
  if (other_vendor || generation < ampere) kernel.extra_sd = kUnmeasuredKernel;
  // TensorRT-LLM's checkpoints in these formats come with an 8-bit KV cache.
  if (tensorrt && kernel.arithmetic > 1 && family != Family::int8) kernel.cache_bytes = 1;
}

}  // namespace

std::optional<Kernel> choose_kernel(const Precision& precision, const Engine& engine,
                                    const Card& card, std::string_view options) {
  if (!precision.bits) return std::nullopt;
  const auto runtime = engine.runtime;
  Kernel kernel{.precision = precision, .comparable = runtime.has_value()};
  // To a server, INT8 is a format of its own and not that of bitsandbytes.
  if (engine.batches_continuously() && precision == kInt8) kernel.precision.family = Family::int8;
  const Family family = kernel.precision.family;
  if (family == Family::gguf) {
    choose_gguf(kernel, precision, card);
    kernel.comparable = runtime == Runtime::llama_cpp;
  } else if (engine == kLlamaCpp && precision == kNvfp4) {
    choose_gguf(kernel, precision, card);
    kernel.extra_sd = kUnmeasuredKernel / 2;
  } else if (family == Family::mlx || (engine == kMlx && family == Family::fp4)) {
    // Its blocks unpack as simply as those of Q8_0.
    kernel.name = "gguf";
    kernel.comparable = engine == kMlx;
  } else if (family == Family::bitsandbytes || family == Family::torchao) {
    kernel.name = eager_kernel(precision);
    kernel.comparable = runtime == Runtime::transformers &&
                        (card.vendor() == Vendor::nvidia || card.vendor() == Vendor::unknown);
  } else if (runtime.value_or(Runtime::server) == Runtime::server) {
    choose_served(kernel, kernel.precision, engine, card, options);
  } else if (family != Family::unquantized) {
    kernel.name = "weight_only";
    kernel.comparable = false;
  }
  if (contains(options, "kv_cache=") && !contains(options, "kv_cache=f16"))
    kernel.cache_bytes = contains(options, "kv_cache=q4") ? 0.56 : 1;
  return kernel;
}

}  // namespace ecocompute::physics
