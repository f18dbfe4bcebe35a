#include "engine/claims.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/text.hpp"

namespace ecocompute {
namespace {

/// 4 for Q4_K_M, NF4, W4A16, "4-bit" and AWQ. Nothing for a label such as "v2".
std::optional<long> named_width(const std::string& precision) {
  const std::string name = replace_all(replace_all(upper(precision), "-", "_"), "_BIT", "BIT");
  for (const std::string& word : split(name, '_')) {
    const std::size_t digit = word.find_first_of("0123456789");
    if (digit == std::string::npos) continue;
    constexpr std::array kinds{"Q", "IQ", "TQ", "INT", "F", "FP", "BF", "NF", "MXFP", "NVFP", "W"};
    if (std::ranges::count(kinds, word.substr(0, digit)) > 0 ||
        (digit == 0 && word.ends_with("BIT"))) {
      return std::strtol(word.c_str() + digit, nullptr, 10);
    }
  }
  return name == "AWQ" || name == "GPTQ" ? std::optional(4L) : std::nullopt;
}

}  // namespace

std::optional<std::string> contradiction(const std::string& precision, const GgufWeights& weights) {
  const std::string held = weights.precision();
  const auto width = named_width(precision);
  const bool of_gguf = find_gguf_format(precision) != nullptr || is_gguf_variant(precision);
  // Converters keep BF16 where a model has it, and publishers call the file FP16 all the same.
  const bool agrees = of_gguf && width != 16 ? weights.may_be_called(precision)
                                             : !width || width == named_width(held);
  if (agrees) return std::nullopt;
  return held == "unknown" ? "a mixture of " + weights.mixture() : held;
}

std::optional<std::string> contradiction(const std::string& precision, double bits_per_weight) {
  const auto width = named_width(precision);
  if (!width) return std::nullopt;
  // A small model's embeddings, kept at 8 bits, can be most of it.
  const auto bits = static_cast<double>(*width);
  if (bits_per_weight > 0.9 * bits && bits_per_weight < std::max(bits, 4.0) + 4.2)
    return std::nullopt;
  return fmt::format("{:.1f} bits a weight", bits_per_weight);
}

void record_weights(const GgufWeights& weights, LoadedModel& loaded) {
  loaded.params_b = static_cast<double>(weights.count()) / 1e9;
  loaded.settings["tensor_types"] = weights.mixture();
}

void record_unchecked(const Arm& arm, const std::vector<std::string>& things, LoadedModel& loaded) {
  if (things.empty()) return;
  const std::string list = loaded.settings["unchecked"] = fmt::to_string(fmt::join(things, ", "));
  loaded.warnings.push_back(fmt::format(
      "Of {}, these could not be checked and are taken on your word: {}.", arm.label, list));
}

}  // namespace ecocompute
