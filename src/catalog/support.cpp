#include "catalog/support.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.hpp"

namespace ecocompute {
namespace {

using Refusal = std::optional<std::string>;
using Releases = std::map<std::string, std::string>;

/// To a server, INT8 is a format of its own and not that of bitsandbytes.
bool is_served_int8(const Precision& precision) { return precision == kW8A8 || precision == kInt8; }

bool needs_bitsandbytes(const Engine& engine, const Precision& precision) {
  return precision.family == Precision::Family::bitsandbytes &&
         !(engine.batches_continuously() && precision == kInt8);
}

bool is_nvfp4(const Precision& precision) { return precision == kNvfp4 || precision == kNvfp4A16; }

/// Whether it is older than the MI200 and RDNA 3, with which vLLM's guide to ROCm begins its list.
bool is_old_radeon(const Card& card) {
  constexpr std::array before_rdna_3{"RX 5", "RX 6", "PRO W6", "PRO V6"};
  const auto begins_name = [&](const char* series) { return card.name.starts_with(series); };
  return card.arch == "gcn" ||
         (card.arch == "rdna" && std::ranges::any_of(before_rdna_3, begins_name));
}

Refusal why_format_is_foreign(const Engine& engine, const Precision& precision) {
  using enum Precision::Family;
  const Precision::Family family = precision.family;
  if (family == unquantized) return std::nullopt;
  // llama.cpp loads NVFP4 that was converted from a checkpoint, though it cannot make it.
  if (engine == kLlamaCpp && precision == kNvfp4) return std::nullopt;
  if (engine.runs_gguf() && family != gguf)
    return fmt::format("{} runs only GGUF types, such as Q4_K_M", engine);
  if (engine == kMlx && family != mlx && family != fp4 && precision.name != "MXFP8")
    return "mlx runs only its own formats, such as MLX_4BIT";
  if (family == mlx && engine != kMlx) return fmt::format("{} runs only in mlx", precision);
  if (engine == kTensorRtLlm &&
      (family == gguf || family == torchao || needs_bitsandbytes(engine, precision)))
    return fmt::format("{} has no kernels for {}", engine, precision);
  return std::nullopt;
}

Refusal why_engine_lacks_card(const Engine& engine, const Card& card) {
  const Vendor vendor = card.vendor();
  if (vendor == Vendor::unknown) return std::nullopt;
  if (engine == kMlx && vendor != Vendor::apple)
    return "there is data for mlx only on Apple silicon";
  if (engine == kTensorRtLlm && vendor != Vendor::nvidia)
    return fmt::format("{} needs an NVIDIA card", engine);
  // The vllm-metal plugin and SGLang's backend for Macs both hand the work to MLX.
  if (engine.batches_continuously() && vendor == Vendor::apple)
    return fmt::format("on a Mac, {} hands the work to MLX, so ask about mlx or llama.cpp", engine);
  if (engine.batches_continuously() && is_old_radeon(card))
    return fmt::format("{} does not support AMD cards this old, but llama.cpp does", engine);
  return std::nullopt;
}

/// The least that the format's kernels need: `get_min_capability` in vLLM 0.36 and SGLang 1.0.1,
/// and the table of hardware in TensorRT-LLM's guide to quantization. That table leaves out MXFP4
/// on Hopper, of which measurements are bundled.
NvidiaGeneration oldest_served_generation(const Engine& engine, const Precision& precision) {
  using enum NvidiaGeneration;
  const bool tensorrt = engine == kTensorRtLlm;
  const Precision::Family family = precision.family;
  if (precision == kW4A8) return tensorrt ? ada : hopper;
  if (tensorrt && family == Precision::Family::fp8) return ada;
  if (tensorrt && family == Precision::Family::fp4) return precision == kMxfp4 ? hopper : blackwell;
  if (precision == kMxfp4 || precision == kBf16) return ampere;
  if (engine == kSglang && (precision.is_fp8() || is_nvfp4(precision))) return ampere;
  const bool is_plain = precision.is_unquantized() || precision == kGptq || precision.is_gguf() ||
                        needs_bitsandbytes(engine, precision);
  return is_plain ? volta : turing;
}

Refusal why_older_than(NvidiaGeneration oldest, std::string_view what, const Card& card) {
  if (nvidia_generation(card.arch) >= oldest) return std::nullopt;
  constexpr std::array names{"Pascal", "Volta", "Turing", "Ampere", "Ada", "Hopper", "Blackwell"};
  return fmt::format("{} needs an NVIDIA {} card or a newer one", what,
                     names.at(static_cast<std::size_t>(oldest)));
}

/// From the methods that vLLM 0.36 and SGLang 1.0.1 list for ROCm and XPU, and their kernels.
Refusal why_server_lacks_vendor(const Engine& engine, const Precision& precision,
                                const Card& card) {
  const bool amd = card.vendor() == Vendor::amd;
  if (amd && is_nvfp4(precision)) {
    // SGLang's Petit kernels widen it on Instinct cards.
    if (engine == kSglang && card.arch == "cdna") return std::nullopt;
    return fmt::format("{} has no NVFP4 kernels for this card, and at best emulates them", engine);
  }
  const bool is_in_vllm_for_amd = precision.is_gguf() || needs_bitsandbytes(engine, precision);
  if (is_nvfp4(precision) || precision == kW4A8 ||
      (is_in_vllm_for_amd && !(amd && engine == kVllm)))
    return fmt::format("{} in {} needs an NVIDIA card", precision, engine);
  if (amd && precision.is_fp8() && !card.has_fp8 && !card.name.empty())
    return "FP8 on an AMD card needs FP8 arithmetic, which came with the MI300 and RDNA 4";
  return std::nullopt;
}

Refusal why_server_lacks_kernel(const Engine& engine, const Precision& precision,
                                const Card& card) {
  if (card.vendor() == Vendor::amd || card.vendor() == Vendor::intel)
    return why_server_lacks_vendor(engine, precision, card);
  // vLLM 0.36 chooses CUTLASS for INT8 on every NVIDIA card, and that has none for Blackwell.
  if (engine == kVllm && card.arch == "blackwell" && is_served_int8(precision))
    return "vllm has no INT8 kernels for Blackwell, where its 8-bit format is FP8";
  return why_older_than(oldest_served_generation(engine, precision),
                        fmt::format("{} in {}", precision, engine), card);
}

Refusal why_torchao_lacks_card(const Precision& precision, const Card& card) {
  if (card.vendor() == Vendor::apple) return "PyTorch has no FP8 on Apple's GPUs";
  if (precision != kFp8Dynamic || card.has_fp8 || card.vendor() == Vendor::unknown)
    return std::nullopt;
  return "FP8_DYN needs FP8 arithmetic, which came with Ada, the MI300 and RDNA 4";
}

/// Compares as many numbers as both have, so that "0.4" is not older than "0.4.1". A release that
/// has no numbers, such as a commit's hash, is older than none.
bool is_older_release(std::string_view release, std::string_view than) {
  for (std::string_view* text : {&release, &than}) {
    if (text->starts_with('v') || text->starts_with('b')) text->remove_prefix(1);
  }
  if (!contains(release, ".") && !parse_number(release)) return false;
  const auto take_number = [](std::string_view& text) {
    const std::string_view part = take_until(text, '.');
    return parse_number(part.substr(0, part.find_first_not_of("0123456789")));
  };
  while (true) {
    const auto ours = take_number(release);
    const auto theirs = take_number(than);
    if (!ours || !theirs) return false;
    if (*ours != *theirs) return *ours < *theirs;
  }
}

/// Something that a question uses, and that no release of a package before `since` has.
struct Requirement {
  bool applies;
  std::string_view since;
  std::string_view what;
};

/// Each bound is where the source on PyPI gains the method, lowers its `get_min_capability`, or
/// adds the card to CUDA_SUPPORTED_ARCHS. An earlier release was seen to lack it.
std::vector<Requirement> vllm_requirements(const Precision& precision, const Card& card) {
  using enum NvidiaGeneration;
  const std::string_view format = precision.name;
  const bool fp8 = precision.is_fp8();
  const bool nvfp4 = is_nvfp4(precision);
  const NvidiaGeneration generation = nvidia_generation(card.arch);
  return {{precision == kGptq, "0.2.6", format},
          {fp8, "0.4.1", format},
          {is_served_int8(precision), "0.4.3", format},
          {needs_bitsandbytes(kVllm, precision), "0.5.0", format},
          {precision.is_gguf(), "0.5.5", "GGUF"},
          {nvfp4, "0.8.0", format},
          {precision == kMxfp4, "0.10.1", format},
          {precision == kW4A8, "0.10.2", format},
          {fp8 && generation < ada, "0.5.1", "FP8 on a card before Ada"},
          {fp8 && generation == ada, "0.4.2", "FP8 on an Ada card"},
          {nvfp4 && generation < blackwell, "0.9.0", "NVFP4 on a card before Blackwell"},
          {(fp8 || nvfp4) && generation < ampere, "0.14.0", "this format on a Turing card"},
          {card.arch == "blackwell", "0.8.0", "Blackwell"}};
}

std::vector<Requirement> requirements(const Engine& engine, const Precision& precision,
                                      const Card& card) {
  const std::string_view format = precision.name;
  if (engine == kVllm) return vllm_requirements(precision, card);
  // From the wheels. That of 0.5.10 still asks for Blackwell, and that of 1.0.1 does not.
  if (engine == kSglang) {
    return {{is_nvfp4(precision), "0.4.5", format},
            {precision == kMxfp4, "0.5.0", format},
            {is_nvfp4(precision) && nvidia_generation(card.arch) < NvidiaGeneration::blackwell,
             "0.5.11", "NVFP4 on a card before Blackwell"}};
  }
  // From its release notes.
  if (engine == kTensorRtLlm) {
    return {{precision == kMxfp4, "1.0.0", format},
            {card.arch == "blackwell", "0.17.0", "Blackwell"}};
  }
  // Build 6090 refuses the type (ggml-org/llama.cpp#15099), and Ollama 0.11 brought gpt-oss.
  if (engine == kLlamaCpp) return {{precision == kMxfp4Moe, "b6091", "MXFP4"}};
  if (engine == kOllama) return {{precision == kMxfp4Moe, "0.11.0", "MXFP4"}};
  return {};
}

/// From its changelog, and from the libraries and the table of devices in each wheel.
std::vector<Requirement> bitsandbytes_requirements(const Precision& precision, const Card& card) {
  return {{precision.bits < 8, "0.39.0", precision.name},
          {card.vendor() == Vendor::intel, "0.48.0", "Intel's GPUs"},
          {card.vendor() == Vendor::amd, "0.49.0", "AMD's GPUs"},
          {card.vendor() == Vendor::apple, "0.49.0", "Apple's GPUs"}};
}

Refusal why_release_is_too_old(std::string_view package, const std::string& release,
                               const std::vector<Requirement>& needed) {
  for (const auto& [applies, since, what] : needed) {
    if (applies && is_older_release(release, since))
      return fmt::format("{} {} is too old for {}", package, release, what);
  }
  return std::nullopt;
}

/// Whether the package's release is `release` or a later one. Without one it is the current one.
bool is_at_least(const Releases& releases, const Engine& engine, std::string_view release) {
  return std::ranges::none_of(releases, [&](const auto& named) {
    return engine_named(named.first) == engine && is_older_release(named.second, release);
  });
}

/// The releases are the first whose source on PyPI lacks the method.
Refusal why_vllm_needs_plugin(const Precision& precision, const Releases& releases) {
  const auto lacks = [&](const char* plugin, std::string_view since) {
    return is_at_least(releases, kVllm, since) && !releases.contains(plugin);
  };
  if (needs_bitsandbytes(kVllm, precision) && lacks("vllm-bnb-plugin", "0.28"))
    return "since 0.28, vllm runs bitsandbytes only with vllm-bnb-plugin installed";
  if (precision.is_gguf() && lacks("vllm-gguf-plugin", "0.24"))
    return "since 0.24, vllm reads GGUF only with vllm-gguf-plugin installed";
  return std::nullopt;
}

/// The cards that a server has given up, by vLLM's guide to installing, SGLang's notice
/// (sgl-project/sglang#6006) and TensorRT-LLM's release notes.
Refusal why_card_is_too_old(const Engine& engine, const Card& card, const Releases& releases) {
  using enum NvidiaGeneration;
  if (engine == kSglang) {
    return why_older_than(is_at_least(releases, engine, "0.5") ? ampere : turing, engine.name,
                          card);
  }
  if (engine == kTensorRtLlm && is_at_least(releases, engine, "0.15"))
    return why_older_than(ampere, engine.name, card);
  // Whoever runs vLLM on Volta has an old release, so only a named one is refused.
  if (engine == kVllm && releases.contains(kVllm.name) && is_at_least(releases, engine, "0.20"))
    return why_older_than(turing, "vllm since 0.20", card);
  return std::nullopt;
}

Refusal why_release_lacks(const Engine& engine, const Precision& precision, const Card& card,
                          const Releases& releases) {
  for (const auto& [package, release] : releases) {
    std::vector<Requirement> needed;
    if (package == "bitsandbytes" && needs_bitsandbytes(engine, precision)) {
      needed = bitsandbytes_requirements(precision, card);
    } else if (engine_named(package) == engine) {
      needed = requirements(engine, precision, card);
    }
    if (auto refusal = why_release_is_too_old(package, release, needed)) return refusal;
  }
  return engine == kVllm ? why_vllm_needs_plugin(precision, releases) : std::nullopt;
}

}  // namespace

NvidiaGeneration nvidia_generation(std::string_view arch) {
  constexpr std::array names{"pascal", "volta", "turing", "ampere", "ada", "hopper"};
  return static_cast<NvidiaGeneration>(std::ranges::find(names, arch) - names.begin());
}

std::optional<std::string> why_unsupported(const Engine& engine, const Precision& precision,
                                           const Card& card, const Releases& versions) {
  // A gateway or a worker may run anything, and a name without a width tells nothing.
  if (!engine.runtime || !precision.bits) return std::nullopt;
  if (auto refusal = why_engine_lacks_card(engine, card)) return refusal;
  if (auto refusal = why_format_is_foreign(engine, precision)) return refusal;
  if (precision.family == Precision::Family::torchao) {
    if (auto refusal = why_torchao_lacks_card(precision, card)) return refusal;
  }
  if (engine.batches_continuously()) {
    if (auto refusal = why_card_is_too_old(engine, card, versions)) return refusal;
    if (auto refusal = why_server_lacks_kernel(engine, precision, card)) return refusal;
  }
  return why_release_lacks(engine, precision, card, versions);
}

bool usually_runs_llama_cpp(const Card& card) {
  const Vendor vendor = card.vendor();
  return card.watts_cover_package || vendor == Vendor::intel || is_old_radeon(card) ||
         (vendor == Vendor::unknown && card.bandwidth_gb_s);
}

}  // namespace ecocompute
