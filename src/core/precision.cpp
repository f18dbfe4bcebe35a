#include "core/precision.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ecocompute {

std::span<const Precision> known_precisions() {
  using enum PrecisionFamily;
  static constexpr auto table = std::to_array<Precision>({
      {"FP16", unquantized, 16},
      {"BF16", unquantized, 16},
      {"FP32", unquantized, 32},
      {"NF4", bitsandbytes, 4.5},
      {"NF4_DQ", bitsandbytes, 4.13},
      {"INT8", bitsandbytes, 8},
      {"INT8_PURE", bitsandbytes, 8},
      {"FP8_WO", torchao, 8},
      {"FP8_DYN", torchao, 8},
      {"Q8_0", gguf, 8.5},
      {"Q6_K", gguf, 6.56},
      {"Q5_0", gguf, 5.5},
      {"Q5_1", gguf, 6},
      {"Q5_K", gguf, 5.7},
      {"Q5_K_S", gguf, 5.5},
      {"Q5_K_M", gguf, 5.7},
      {"Q4_0", gguf, 4.5},
      {"Q4_1", gguf, 5},
      {"Q4_K", gguf, 4.85},
      {"Q4_K_S", gguf, 4.6},
      {"Q4_K_M", gguf, 4.85},
      {"Q3_K", gguf, 3.9},
      {"Q3_K_S", gguf, 3.5},
      {"Q3_K_M", gguf, 3.9},
      {"Q3_K_L", gguf, 4.3},
      {"Q2_K", gguf, 3},
      {"Q2_K_S", gguf, 2.8},
      {"Q1_0", gguf, 1.13},
      {"IQ4_NL", gguf, 4.5},
      {"IQ4_XS", gguf, 4.25},
      {"IQ3_M", gguf, 3.66},
      {"IQ3_S", gguf, 3.44},
      {"IQ3_XS", gguf, 3.3},
      {"IQ3_XXS", gguf, 3.06},
      {"IQ2_M", gguf, 2.7},
      {"IQ2_S", gguf, 2.5},
      {"IQ2_XS", gguf, 2.31},
      {"IQ2_XXS", gguf, 2.06},
      {"IQ1_M", gguf, 1.75},
      {"IQ1_S", gguf, 1.56},
      {"TQ2_0", gguf, 2.06},
      {"TQ1_0", gguf, 1.69},
      {"MXFP4_MOE", gguf, 4.25},
  });
  return table;
}

std::optional<Precision> find_precision(std::string_view name) {
  std::string wanted = upper(trim(name));
  if (wanted == "F16") wanted = kFp16;
  if (wanted == "F32") wanted = "FP32";
  if (wanted == "FP8") wanted = "FP8_WO";
  for (const auto& precision : known_precisions()) {
    if (precision.name == wanted) return precision;
  }
  return std::nullopt;
}

Precision require_precision(std::string_view name) {
  if (const auto precision = find_precision(name)) return *precision;
  std::vector<std::string> names;
  for (const auto& precision : known_precisions()) names.emplace_back(precision.name);
  const std::string plain = replace_all(upper(trim(name)), "-", "");
  auto likely = closest_match(name, names);
  for (const std::string& known : names) {
    if (replace_all(known, "_", "") == plain) likely = known;
  }
  // A width is no format, and the nearest spelling may have another width.
  if (plain == "INT4" || plain == "4BIT" || plain == "Q4") likely = "NF4 or Q4_0";
  if (plain == "8BIT" || plain == "Q8") likely = "INT8 or Q8_0";
  throw usage_error(fmt::format("unknown precision '{}'", name),
                    fmt::format("{}Known: {}.", likely ? "Did you mean " + *likely + "? " : "",
                                fmt::join(names, ", ")));
}

}  // namespace ecocompute
