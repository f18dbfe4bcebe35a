// What somebody wants to know before measuring.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "catalog/card.hpp"
#include "catalog/engine.hpp"
#include "catalog/fits.hpp"
#include "catalog/model.hpp"
#include "model/conditions.hpp"

namespace ecocompute {

/// How much is generated in a day and what electricity costs, to scale an answer to daily totals.
struct Usage {
  double tokens_per_day = 0;
  std::optional<double> price_per_kwh;
  std::optional<double> grams_co2_per_kwh;
};

/// A question about one workload. A field that is left empty means any, or the usual choice.
struct Question {
  /// A card without a name stands for any card of its architecture.
  Card card;
  /// It may be left empty, for a model that is typical of its size.
  Model model;
  /// The model's size in billions of parameters, which must be above 0. It overrides the size of
  /// `model`.
  double params_b = 0;
  Precision precision;
  /// If it is empty, the engine is chosen from the precision.
  Engine engine;
  /// The software stack, as its id or as "PACKAGE=VERSION,...".
  std::string stack;
  int batch_size = 1;
  std::optional<double> max_perplexity_increase;
  std::optional<Usage> usage;
  int prompt_tokens = kUsualPromptTokens;
  int tokens = kUsualTokens;
  /// The precision to compare with.
  Precision baseline = kFp16;
  int cards = 1;
  /// How many requests arrive each second. If it is set, `batch_size` is the most sequences at
  /// once, and 1 means the engine's default.
  std::optional<double> rate;
  /// The power limit of each card, where it is not the card's rated power.
  std::optional<double> power_limit_w;

  /// What the machine draws beside its cards.
  std::optional<double> host_watts;
  /// Each sequence's context, for memory only. If it is absent, there must be room for the usual
  /// context or for the batch's prompts and outputs, whichever is more.
  std::optional<int> context_length;
  CacheType cache_type = CacheType::f16;
  /// Whether llama.cpp and Ollama may move to the host what the cards cannot hold.
  bool offloads = true;
  HostMemory host_memory;
  /// Whether the asker gave `params_b` themselves, and so accepts a shape that is typical of it.
  bool size_was_given = false;
  /// The greatest KL divergence from the baseline that the asker accepts.
  std::optional<double> max_kl_divergence;
  /// How the answer's notes write the name of a setting. By default they write its flag.
  std::string (*spell_setting)(std::string_view name) = [](std::string_view name) {
    return "--" + std::string(name);
  };

  /// Sentences on how the asker's loose words were read, which every answer repeats.
  std::vector<std::string> readings;

  void add_reading(std::string sentence) {
    if (std::ranges::count(readings, sentence) == 0) readings.push_back(std::move(sentence));
  }

  /// Whether it asks about a fixed batch against a 16-bit baseline, which is the only kind of
  /// question that most comparisons can answer.
  bool is_batch_against_16_bits() const { return !rate && baseline.is_16_bit(); }

  /// The longest context that it asks of one sequence.
  int longest_context() const {
    return std::max(context_length.value_or(0), prompt_tokens + tokens);
  }
  bool context_is_beyond_model() const {
    return model.context_limit && longest_context() > *model.context_limit;
  }

  /// Whether it names a context, or gives the card clearly less memory than the table does. A run
  /// on such a card then does not show that the model fits. Drivers report a little less anyway.
  bool leaves_less_room() const {
    const auto listed = card.name.empty() ? std::nullopt : find_card(card.name);
    return context_length || (listed && card.memory_gb < 0.9 * listed->memory_gb.value_or(0));
  }

  /// What the model needs at that precision for this workload, and whether the cards have it. The
  /// baseline is never offloaded, since a change against a crawl would say nothing of the format.
  Memory memory_at(const Precision& format) const {
    return fits(
        model.at_size(params_b), format, card, cards,
        {.sequences = batch_size,
         .tokens = prompt_tokens + tokens,
         .context = context_length,
         .type = cache_type},
        engine,
        offloads && !format.counts_as(baseline) ? std::optional(host_memory) : std::nullopt);
  }
};

}  // namespace ecocompute
