// The cost of reading the prompts (prefill), and of each decoding step after them. See
// docs/advice.md. scripts/fit/physics.py computes the same model over whole columns.
#pragma once

#include <cmath>
#include <optional>
#include <string_view>

#include "advice/constants.hpp"
#include "advice/kernels.hpp"
#include "catalog/engine.hpp"
#include "catalog/model.hpp"

namespace ecocompute::physics {

/// What runs, on what, under what load.
struct Setup {
  /// A card whose bandwidth, power and arithmetic are all known; see rated_card.
  const Card* card = nullptr;
  int cards = 1;
  std::optional<double> power_limit_w;
  /// The usable memory of all the cards together, where it is not that of the rated card.
  std::optional<double> capacity_gb;
  Engine engine;
  /// How old the engine is: 0 for a current one, and 1 for a server of mid-2024.
  double age = 0;
  /// A model that has a size. The question or the evidence owns it.
  const Model* model = nullptr;
  Kernel kernel;
  /// The batch size. With a rate it is the most sequences at once, and 1 means the engine's
  /// default.
  double batch = 1;
  double prompt = 0;
  /// The output tokens of each sequence. If it is 0, the cost is for each token of the prompt.
  double output = 0;
  /// How many requests arrive each second, or nothing for a fixed batch.
  std::optional<double> rate;
  bool counts_prompt = true;
  /// How many sequences a server is taken to run at once if the weights do not fit.
  double held_if_unfit = HUGE_VAL;

  double limit_w() const { return cards * power_limit_w.value_or(card->rated_watts.value_or(0)); }
};

/// The time and energy for each output token, over the whole batch and all the cards.
struct Cost {
  double seconds = 0;
  double joules = 0;
  /// A lower bound on `seconds`: the time to read the bytes at the card's rated bandwidth.
  double least_seconds = 0;
  /// The shares of the time. The host's includes launching kernels and waiting for other cards.
  double memory = 0;
  double compute = 0;
  double host = 0;
  /// The share of the energy that is drawn whatever the card does.
  double floor = 0;
  /// Sequences at once: fewer than were asked for if the cache is full, or if few arrive.
  double batch = 1;
  /// Whether requests arrive faster than they leave.
  bool saturated = false;
};

/// Returns the card if the catalogue has all its figures, else a card typical of its architecture,
/// and else null.
const Card* rated_card(const Card& card);
/// A card to use where rated_card returns null. Its memory limits its speed, and the user's own
/// rows then scale the figures.
const Card& any_card();

/// The `age` of a Setup, read from a stack's id or versions, such as "vllm=0.5.4".
double engine_age(const Engine& engine, std::string_view stack);

/// The weights that one step reads, in 10^9 bytes.
double read_gb(const Model& model, const Precision& precision, double batch,
               const Constants& constants);

/// How many sequences fit in a server's KV cache; it queues the rest. Returns nothing for other
/// engines, or if the weights do not fit.
std::optional<double> sequences_held(const Setup& setup);

/// How many sequences it runs at once when more are waiting.
double full_batch(const Setup& setup);

Cost cost_of(const Setup& setup, const Constants& constants);

}  // namespace ecocompute::physics
