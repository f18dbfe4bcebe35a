#include "engine/precision_check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "catalog/precision.hpp"

namespace ecocompute {

std::optional<std::string> precision_mismatch(const Precision& precision,
                                              const GgufWeights& weights) {
  const std::string held = weights.precision();
  const auto width = precision.named_bits();
  const bool of_gguf = precision.gguf_format() || precision.is_gguf_variant();
  // Converters keep BF16 where a model has it, and publishers call the file FP16 all the same.
  const bool agrees = of_gguf && width != 16 ? weights.may_be_called(precision)
                                             : !width || width == Precision(held).named_bits();
  if (agrees) return std::nullopt;
  return held == "unknown" ? "a mixture of " + weights.mixture() : held;
}

std::optional<std::string> precision_mismatch(const Precision& precision, double bits_per_weight) {
  const auto width = precision.named_bits();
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
      "For {}, these could not be checked, so make sure that they are what you intend: {}.",
      arm.label, list));
}

}  // namespace ecocompute
