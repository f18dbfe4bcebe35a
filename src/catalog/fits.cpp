#include "catalog/fits.hpp"

#include <algorithm>
#include <cmath>

namespace ecocompute {
namespace {

/// A gigabyte as sold is 1.074 GB, of which the driver and error correction keep about 4%.
constexpr double kOfferedPerSoldGb = 1.03;

}  // namespace

WeightParts::WeightParts(const Model& model, const Precision& precision) {
  const double matrices = model.tied ? 1 : 2;
  experts_b =
      model.mixture_of_experts ? (model.total_b - model.active_b) / (1 - model.expert_share) : 0;
  dense_b = std::max(model.total_b - experts_b - (model.embedding_b * matrices),
                     0.1 * (model.total_b - experts_b));
  const double bits = precision.bits.value();
  experts_gb = experts_b * bits / 8;
  // In MXFP4 a mixture keeps all but its experts at 16 bits.
  dense_gb = dense_b * (precision == kMxfp4 && model.mixture_of_experts ? 16 : bits) / 8;
  // Only GGUF narrows the embeddings too, and less than the rest.
  embedding_gb = model.embedding_b * std::max(bits, precision.is_gguf() ? 5.5 : 16) / 8;
  total_gb = experts_gb + dense_gb + (embedding_gb * matrices);
}

double cached_tokens(const Model& model, double context) {
  return std::lerp(std::min(context, model.window), context, model.full_attention);
}

double cache_gb(const Model& model, double context) {
  return 4e-9 * model.kv_width * model.layers * cached_tokens(model, context);
}

std::optional<double> capacity_gb(const Card& card, int cards) {
  if (!card.memory_gb) return std::nullopt;
  return cards * kOfferedPerSoldGb * *card.memory_gb;
}

std::optional<double> least_weights_gb(double params_b, const Precision& precision) {
  const auto bits = precision.least_bits();
  return bits ? std::optional(params_b * *bits / 8) : std::nullopt;
}

Memory fits(const Model& model, const Precision& precision, const Card& card, int cards,
            const CacheNeed& need) {
  if (!precision.bits) return {};
  const int longest = need.context.value_or(
      std::min(kDefaultContext, model.context_limit.value_or(kDefaultContext)));
  const int each = std::max(need.tokens, need.context.value_or(0));
  const double one_gb = cache_gb(model, std::max(longest, need.tokens));
  const double batch_gb = std::max(one_gb, need.sequences * cache_gb(model, each));
  Memory memory{.weights_gb = WeightParts(model, precision).total_gb,
                .cache_gb = batch_gb,
                .runtime_gb = cards * kRuntimeGb,
                .context = std::max(each, longest / need.sequences)};
  const auto capacity = capacity_gb(card, cards);
  if (!capacity) return memory;
  const double room_gb = *capacity - *memory.weights_gb - memory.runtime_gb;
  if (need.queues && !need.context) memory.cache_gb = std::clamp(room_gb, one_gb, batch_gb);
  memory.fits = memory.cache_gb <= room_gb;
  return memory;
}

}  // namespace ecocompute
