// What somebody wants to know before measuring.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "evidence/cards.hpp"
#include "evidence/model_layout.hpp"
#include "evidence/models.hpp"
#include "record/conditions.hpp"
#include "record/names.hpp"

namespace ecocompute {

/// How much is generated, to scale the answer by.
struct Usage {
  double tokens_per_day = 0;
  std::optional<double> price_per_kwh;
  std::optional<double> grams_co2_per_kwh;
};

/// Text that is left empty is left open.
struct Question {
  /// With no name, any card of its architecture.
  Card card;
  /// As typed; empty for a bare size.
  std::string model;
  ModelFacts facts;
  /// Above 0. It overrides the size in `facts`.
  double params_b = 0;
  std::string precision;
  /// As canonical_engine spells it. If open, it follows from the precision.
  std::string engine;
  /// A stack's id, or "PACKAGE=VERSION,...".
  std::string stack;
  int batch_size = 1;
  std::optional<double> max_perplexity_increase;
  std::optional<Usage> usage;
  int prompt_tokens = record::kUsualPromptTokens;
  int tokens = record::kUsualTokens;
  /// The precision to compare with.
  std::string baseline = "FP16";
  int cards = 1;
  /// Requests a second. `batch_size` is then the most at once, or 1 for the engine's default.
  std::optional<double> rate;
  /// Of one card, where it is not the rated power.
  std::optional<double> power_limit_w;
  /// Where the model's own configuration was read; else it follows from `facts`.
  std::optional<ModelLayout> layout;
  /// What the machine draws beside its cards.
  std::optional<double> host_watts;
  /// How the answer's notes write the name of a setting. By default they write its flag.
  std::string (*spell_setting)(std::string_view name) = [](std::string_view name) {
    return "--" + std::string(name);
  };

  /// The only kind of question that most comparisons can answer.
  bool is_batch_against_16_bits() const { return !rate && is_16_bit(baseline); }
};

}  // namespace ecocompute
