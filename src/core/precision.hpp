// The precisions that we know by name, and the engine that each belongs to.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ecocompute {

enum class PrecisionFamily { unquantized, bitsandbytes, torchao, gguf };

struct Precision {
  std::string_view name;
  PrecisionFamily family;
  /// Nominal, with the format's scales. Real files are larger: some tensors stay wider.
  double bits_per_weight;
};

inline constexpr const char* kFp16 = "FP16";

std::span<const Precision> known_precisions();

/// In any letter case; F16 is FP16, F32 is FP32 and FP8 is FP8_WO.
std::optional<Precision> find_precision(std::string_view name);

/// Like find_precision, but throws a usage error that suggests the likely name.
Precision require_precision(std::string_view name);

}  // namespace ecocompute
