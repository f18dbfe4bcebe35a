#include "catalog/fits.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "catalog/format_words.hpp"
#include "catalog/weight_bits.hpp"

namespace ecocompute {
namespace {

constexpr double kWholePerSoldGb = (1 << 30) / 1e9;
/// Of a gigabyte as sold, the driver and error correction keep about 4%.
constexpr double kOfferedPerSoldGb = 1.03;
/// An allowance for the process and one step's activations, in engines that log neither.
constexpr double kAllowedRuntimeGb = 1;
/// What SGLang holds beside its weights and its cache. Other servers are taken to be like it.
constexpr double kServerRuntimeGb = 1.6;
/// vLLM's process, its CUDA graphs and what it holds outside PyTorch: 0.75 to 1 GB in its logs.
constexpr double kVllmProcessGb = 0.85;
/// What llama.cpp reports as unaccounted for on each CUDA card: 451 to 456 MiB on an RTX 4090.
constexpr double kLlamaProcessGb = 0.48;
/// llama.cpp reads a prompt in pieces of this many tokens.
constexpr double kMicroBatch = 512;
/// The longest context that is searched for a model that states no limit.
constexpr int kUnlimitedContext = 1 << 20;

/// llama.cpp keeps a piece of the prompt beyond each window, in steps of 256 tokens. It ignores the
/// window of a model whose layers all have one.
double spare_window_gb(const Model& model, double context, CacheType type) {
  const double kept = model.full_layers + model.recurrent_layers == 0
                          ? context
                          : 256 * std::ceil((model.window + kMicroBatch) / 256);
  return (std::min(context, kept) - std::min(context, model.window)) * model.window_kv_bytes *
         bytes_per_value(type) / 2e9;
}

double vocabulary_size(const Model& model) { return model.embedding_b * 1e9 / model.hidden; }

/// llama.cpp's compute buffer holds one piece of the prompt at its widest: the logits, or the
/// attention masks of a long context.
double compute_buffer_gb(const Model& model, double context) {
  const double bytes_for_each_token =
      std::max(4 * vocabulary_size(model), 12 * context) + (16 * model.hidden);
  return kMicroBatch * bytes_for_each_token / 1e9;
}

/// vLLM keeps room to sample for 256 sequences at once. In its logs that follows the vocabulary, at
/// 7,500 to 9,900 bytes for each entry, depending on the version. A guess gets Llama 3's.
double vllm_sampler_gb(const Model& model) {
  constexpr double bytes_for_each_entry = 8500;
  const double vocabulary = model.shape == Shape::guessed ? 128'256 : vocabulary_size(model);
  return bytes_for_each_entry * vocabulary / 1e9;
}

/// What a model needs beside its weights.
struct MemoryOverhead {
  const Model& model;
  const Engine& engine;
  int cards;
  CacheType type;

  double cache_gb(int sequences, int context) const {
    const double copies = engine.batches_continuously() ? cache_copies(model, cards) : 1;
    const double state_gb = ecocompute::cache_gb(model, 0);
    return sequences *
           (state_gb + (copies * (ecocompute::cache_gb(model, context, type) - state_gb)));
  }
  double runtime_gb(int sequences, int context) const {
    if (engine == kVllm) return cards * (kVllmProcessGb + vllm_sampler_gb(model));
    if (engine.batches_continuously()) return cards * kServerRuntimeGb;
    if (!engine.runs_gguf()) return cards * kAllowedRuntimeGb;
    return (cards * (kLlamaProcessGb + compute_buffer_gb(model, context))) +
           (sequences * spare_window_gb(model, context, type));
  }
  double gb(int sequences, int context) const {
    return cache_gb(sequences, context) + runtime_gb(sequences, context);
  }

  int longest_context(int sequences, double room_gb) const {
    int low = 0;
    int high = model.context_limit.value_or(kUnlimitedContext);
    while (low < high) {
      const int middle = high - ((high - low) / 2);
      if (gb(sequences, middle) <= room_gb) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return low;
  }
};

/// Moves `excess_gb` to the host, in the order that costs the least time.
void move_to_host(Memory& memory, const WeightParts& parts, double cache_gb, double excess_gb) {
  memory.host_helps = true;
  memory.offloaded_gb = std::max(excess_gb, 0.0);
  const double read_gb = std::max(excess_gb - parts.lookup_gb, 0.0);
  memory.offloaded_experts_gb = std::min(read_gb, parts.experts_gb);
  memory.offloaded_layer_share =
      std::min(1.0, (read_gb - memory.offloaded_experts_gb) /
                        (parts.dense_gb + parts.embedding_gb + cache_gb));
}

}  // namespace

const char* name_of(CacheType type) {
  if (type == CacheType::q8_0) return "q8_0";
  if (type == CacheType::q4_0) return "q4_0";
  return type == CacheType::fp8 ? "fp8" : "f16";
}

std::string cache_type_spelling(std::string_view typed) {
  std::string name = lower(typed);
  if (is_one_of(name, {"q8", "q4"})) return name + "_0";
  const auto format = spelt_format(typed);
  if (!format) return name;
  return format->is_16_bit() ? name_of(CacheType::f16) : lower(format->name);
}

double bytes_per_value(CacheType type) {
  // GGUF's blocks hold 32 numbers and a scale of two bytes.
  if (type == CacheType::q8_0) return 34.0 / 32;
  if (type == CacheType::q4_0) return 18.0 / 32;
  return type == CacheType::fp8 ? 1 : 2;
}

WeightParts::WeightParts(const Model& model, const Precision& precision) {
  const double lookup_b = model.lookup_b + (model.tied ? 0 : model.embedding_b);
  experts_b =
      model.mixture_of_experts ? (model.total_b - model.active_b) / (1 - model.expert_share) : 0;
  dense_b = std::max(model.total_b - experts_b - model.embedding_b - lookup_b,
                     0.02 * (model.total_b - experts_b));
  const WeightBits bits = weight_bits(model, precision, dense_b);
  experts_gb = experts_b * bits.experts / 8;
  dense_gb = dense_b * bits.dense / 8;
  embedding_gb = model.embedding_b * bits.output / 8;
  lookup_gb = lookup_b * bits.lookup / 8;
  total_gb = experts_gb + dense_gb + embedding_gb + lookup_gb;
  if (const ModelFile* file = model.file_at(precision)) {
    for (double* part : {&experts_gb, &dense_gb, &embedding_gb, &lookup_gb})
      *part *= file->gb / total_gb;
    total_gb = file->gb;
  }
}

double cached_tokens(const Model& model, double context) {
  return ((model.full_layers * context) + (model.window_layers * std::min(context, model.window))) /
         model.layers;
}

double cache_gb(const Model& model, double context, CacheType type) {
  const double at_16_bits =
      (model.full_kv_bytes * context) + (model.window_kv_bytes * std::min(context, model.window));
  return ((at_16_bits * bytes_per_value(type) / 2) + model.state_bytes) / 1e9;
}

std::optional<double> capacity_gb(const Card& card, int cards) {
  if (!card.memory_gb) return std::nullopt;
  const double offered =
      card.has_unified_memory() ? kWholePerSoldGb * card.gpu_memory_share() : kOfferedPerSoldGb;
  return cards * offered * *card.memory_gb;
}

std::optional<double> least_weights_gb(double params_b, const Precision& precision) {
  const auto bits = precision.least_bits();
  return bits ? std::optional(params_b * *bits / 8) : std::nullopt;
}

Memory fits(const Model& model, const Precision& precision, const Card& card, int cards,
            const CacheNeed& need, const Engine& engine, const std::optional<HostMemory>& host) {
  if (!precision.bits) return {};
  const WeightParts parts(model, precision);
  const MemoryOverhead overhead{model, engine, cards, need.type};
  const int usual = std::min(kDefaultContext, model.context_limit.value_or(kDefaultContext));
  const int each = std::max(need.tokens, need.context.value_or(0));
  const int longest = std::max(need.tokens, need.context.value_or(usual));
  const bool batch_is_more = overhead.gb(need.sequences, each) >= overhead.gb(1, longest);
  const int sequences = batch_is_more ? need.sequences : 1;
  const int context = batch_is_more ? each : longest;
  Memory memory{.weights_gb = parts.total_gb,
                .cache_gb = overhead.cache_gb(sequences, context),
                .runtime_gb = overhead.runtime_gb(sequences, context),
                .context = std::max(each, need.context.value_or(usual) / need.sequences)};
  const auto capacity = capacity_gb(card, cards);
  if (!capacity) return memory;

  const double room_gb = *capacity - parts.total_gb;
  const double cache_room_gb = room_gb - memory.runtime_gb;
  if (engine.batches_continuously() && !need.context)
    memory.cache_gb =
        std::max(overhead.cache_gb(1, longest), std::min(cache_room_gb, memory.cache_gb));
  memory.fits = memory.cache_gb <= cache_room_gb;
  memory.max_context = overhead.longest_context(need.sequences, room_gb);
  if (*memory.fits || !host || !engine.runs_gguf() || card.has_unified_memory()) return memory;

  const double excess_gb = parts.total_gb + overhead.gb(need.sequences, each) -
                           (cards * kWholePerSoldGb * *card.memory_gb);
  // The host's gigabytes are sold as a card's are, so this leaves 7% of them to the system.
  if (excess_gb <= host->gb)
    move_to_host(memory, parts, overhead.cache_gb(need.sequences, each), excess_gb);
  return memory;
}

}  // namespace ecocompute
