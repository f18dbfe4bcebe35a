// The one rule for whether a model fits its cards, what goes to the host if it does not, and the
// parts that its memory is made of. Every GB here is 10^9 bytes; only `Card::memory_gb` is in the
// 2^30 bytes that cards are sold in.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "catalog/card.hpp"
#include "catalog/engine.hpp"
#include "catalog/model.hpp"
#include "catalog/precision.hpp"

namespace ecocompute {

/// Unless a context is asked for, there must be room for one sequence of this many tokens, or of
/// the model's limit if that is less.
inline constexpr int kDefaultContext = 4096;
/// What an engine's process takes on each card before it loads anything.
inline constexpr double kProcessGb = 0.6;

/// How the keys and values in a cache are stored.
enum class CacheType { f16, q8_0, q4_0, fp8 };

const char* name_of(CacheType type);
/// The name of the type that people mean by "fp16", "q8" or "fp8_e4m3". Other text stays as it is.
std::string cache_type_spelling(std::string_view typed);
/// The bytes of one key's or value's number, with its share of a block's scale: 2 for f16.
double bytes_per_value(CacheType type);

/// The sequences that the KV cache must hold.
struct CacheNeed {
  int sequences = 1;
  /// The tokens in each sequence, counting both prompt and output.
  int tokens = 0;
  /// Each sequence's context, where one is asked for.
  std::optional<int> context;
  CacheType type = CacheType::f16;
};

/// The host's memory, which takes the weights that the cards cannot hold.
struct HostMemory {
  double gb = 64;
  /// The default is that of a desktop with two channels.
  double gb_s = 60;
};

struct Memory {
  /// Absent for a precision whose width is unknown.
  std::optional<double> weights_gb;
  /// The KV cache and any recurrent state. For an engine that queues requests, it is what the
  /// weights leave free, up to what the whole batch needs.
  double cache_gb = 0;
  /// The engine's process and its buffers, over all the cards.
  double runtime_gb = 0;
  /// Absent if the weights' size or the card's memory is unknown.
  std::optional<bool> fits;
  /// The context that this leaves room for in each sequence.
  int context = 0;
  /// The longest such context that would fit, up to the model's own limit. It is 0 if none would,
  /// and absent where `fits` is.
  std::optional<int> max_context;

  /// Whether it runs although it does not fit, because the host takes what the workload cannot hold
  /// on the cards. That is nothing if only the usual context or the driver's margin lacks room.
  bool host_helps = false;
  /// All that lies on the host. The embedding tables go first, and cost no time there, since a
  /// token reads one row of them.
  double offloaded_gb = 0;
  /// Next go a mixture's experts.
  double offloaded_experts_gb = 0;
  /// Last go whole layers. This is their share, from 0 to 1, of the other weights that each step
  /// reads and of the cache.
  double offloaded_layer_share = 0;

  /// Whether it can be loaded at all, on the cards alone or with the host's help.
  bool runs() const { return fits != false || host_helps; }
  double needs_gb() const { return weights_gb.value_or(0) + cache_gb + runtime_gb; }
};

/// What `model`, which has a size, needs on `cards` cards such as `card`, and whether they have it.
/// A server queues the sequences that it has no room for, so it needs room for only one unless a
/// context is asked for each. Given a `host`, llama.cpp and Ollama offload to it.
Memory fits(const Model& model, const Precision& precision, const Card& card, int cards = 1,
            const CacheNeed& need = {}, const Engine& engine = {},
            const std::optional<HostMemory>& host = {});

/// What the driver offers of the memory of `cards` such cards; absent if that is unknown.
std::optional<double> capacity_gb(const Card& card, int cards = 1);

/// Whether weights cannot be on the cards even with nothing beside them. It is false if either
/// figure is unknown.
inline bool weights_overflow(std::optional<double> weights_gb, std::optional<double> capacity_gb) {
  return weights_gb && capacity_gb && *weights_gb > *capacity_gb;
}

/// The least that so many weights can take, whatever the model's shape; absent for a precision
/// whose width is unknown.
std::optional<double> least_weights_gb(double params_b, const Precision& precision);

/// The size of the KV cache for one sequence of `context` tokens, with its recurrent state.
double cache_gb(const Model& model, double context, CacheType type = CacheType::f16);
/// How many copies of the keys and values a server keeps. It gives each card whole KV heads, so
/// it repeats them where there are more cards than heads, as with any latent attention.
inline double cache_copies(const Model& model, int cards) {
  return std::max(1.0, cards / model.kv_heads);
}
/// How many of a sequence's tokens the average layer attends to.
double cached_tokens(const Model& model, double context);

/// A model's weights, divided by how they are stored and read. The precision must have known bits.
struct WeightParts {
  WeightParts(const Model& model, const Precision& precision);

  /// The billions of weights in a mixture's experts, and in the rest of the layers.
  double experts_b;
  double dense_b;
  /// What those take.
  double experts_gb;
  double dense_gb;
  /// The output matrix, which each step reads whole.
  double embedding_gb;
  /// The tables of which a token reads one row: the input embeddings, unless they are tied to the
  /// output, and any for each layer.
  double lookup_gb;
  double total_gb;
};

}  // namespace ecocompute
