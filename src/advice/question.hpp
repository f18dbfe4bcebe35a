// What somebody wants to know before measuring.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "catalog/card.hpp"
#include "catalog/engine.hpp"
#include "catalog/fits.hpp"
#include "catalog/model.hpp"
#include "record/conditions.hpp"

namespace ecocompute {

/// How much is generated, to scale the answer by.
struct Usage {
  double tokens_per_day = 0;
  std::optional<double> price_per_kwh;
  std::optional<double> grams_co2_per_kwh;
};

/// Whatever is left empty is left open.
struct Question {
  /// With no name, any card of its architecture.
  Card card;
  /// It may be left empty, for a model that is typical of its size.
  Model model;
  /// Above 0. It overrides the size of `model`.
  double params_b = 0;
  Precision precision;
  /// If it is open, it follows from the precision.
  Engine engine;
  /// A stack's id, or "PACKAGE=VERSION,...".
  std::string stack;
  int batch_size = 1;
  std::optional<double> max_perplexity_increase;
  std::optional<Usage> usage;
  int prompt_tokens = record::kUsualPromptTokens;
  int tokens = record::kUsualTokens;
  /// The precision to compare with.
  Precision baseline = kFp16;
  int cards = 1;
  /// Requests a second. `batch_size` is then the most at once, or 1 for the engine's default.
  std::optional<double> rate;
  /// Of one card, where it is not the rated power.
  std::optional<double> power_limit_w;

  /// What the machine draws beside its cards.
  std::optional<double> host_watts;
  /// Each sequence's context, for memory only. If it is absent, there must be room for the usual
  /// context or for the batch's prompts and outputs, whichever is more.
  std::optional<int> context_length;
  /// How the answer's notes write the name of a setting. By default they write its flag.
  std::string (*spell_setting)(std::string_view name) = [](std::string_view name) {
    return "--" + std::string(name);
  };

  /// The only kind of question that most comparisons can answer.
  bool is_batch_against_16_bits() const { return !rate && baseline.is_16_bit(); }

  /// What the model needs at that precision for this workload, and whether the cards have it.
  Memory memory_at(const Precision& format) const {
    return fits(model.at_size(params_b), format, card, cards,
                {.sequences = batch_size,
                 .tokens = prompt_tokens + tokens,
                 .context = context_length,
                 .queues = engine.batches_continuously()});
  }
};

}  // namespace ecocompute
