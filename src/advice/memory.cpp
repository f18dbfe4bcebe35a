#include "advice/memory.hpp"

#include <algorithm>
#include <cmath>

#include "core/precision.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

/// 2^30 bytes to the gigabyte as sold, less what the driver and error correction keep.
constexpr double kUsableGbPerSoldGb = 1.03;
constexpr double kRuntimeGb = 0.6;

std::optional<double> bits_per_weight(std::string_view precision) {
  if (const auto known = find_precision(precision)) return known->bits_per_weight;
  if (contains(precision, "INT4") || contains(precision, "FP4")) return 4.5;
  if (contains(precision, "INT8") || contains(precision, "FP8")) return 8;
  return std::nullopt;
}

/// Embeddings and output layer: 0.13 billion of Qwen2-0.5B, 1.05 of Llama-3-8B, 2.1 of -70B.
double embedding_params_b(double params_b) {
  return std::min(params_b / 4, std::pow(params_b, 0.35) / 2);
}

}  // namespace

Memory memory_for(double params_b, std::string_view precision, const Card& card) {
  const auto bits = bits_per_weight(precision);
  if (!bits) return {};
  // Only GGUF quantizes the embeddings too.
  const auto known = find_precision(precision);
  const double wide =
      known && known->family == PrecisionFamily::gguf ? 0 : embedding_params_b(params_b);
  const double weights_gb = (((params_b - wide) * *bits) + (wide * std::max(*bits, 16.0))) / 8;
  Memory memory{.weights_gb = weights_gb};
  if (card.memory_gb) memory.fits = weights_gb + kRuntimeGb <= *card.memory_gb * kUsableGbPerSoldGb;
  return memory;
}

}  // namespace ecocompute
