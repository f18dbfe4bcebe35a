// The one model of time, energy and memory: of reading the prompts, and of each step after them.
// See docs/advice.md. scripts/fit/physics.py is the same over whole columns.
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
  /// With all its figures; see rated_card.
  const Card* card = nullptr;
  int cards = 1;
  std::optional<double> power_limit_w;
  /// What the cards offer in all, where that is not the rated card's.
  std::optional<double> capacity_gb;
  Engine engine;
  /// 0 for today's engine, 1 for a server of mid-2024.
  double age = 0;
  /// It has a size, and belongs to the question or to the evidence.
  const Model* model = nullptr;
  Kernel kernel;
  /// With a rate, the most sequences at once, or 1 for the engine's default.
  double batch = 1;
  double prompt = 0;
  /// 0 to count the prompt's tokens instead.
  double output = 0;
  /// Requests a second.
  std::optional<double> rate;
  bool counts_prompt = true;
  /// The sequences that it is taken to hold if its weights do not fit.
  double held_if_unfit = HUGE_VAL;

  double limit_w() const { return cards * power_limit_w.value_or(card->rated_watts.value_or(0)); }
};

/// For each output token, over the whole batch and all the cards.
struct Cost {
  double seconds = 0;
  double joules = 0;
  /// No machine beats this: the bytes at the rated bandwidth.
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

/// The card if the table has its figures, else one typical of its architecture, else null.
const Card* rated_card(const Card& card);
/// In place of that null, one whose memory sets its pace, for the user's own rows to scale.
const Card& any_card();

/// From a stack's id or versions, such as "vllm=0.5.4".
double engine_age(const Engine& engine, std::string_view stack);

/// The weights that one step reads, in 10^9 bytes.
double read_gb(const Model& model, const Precision& precision, double batch,
               const Constants& constants);

/// A server queues what its cache cannot hold. Nothing for other engines, or if it does not fit.
std::optional<double> sequences_held(const Setup& setup);

/// How many sequences it runs at once when more are waiting.
double full_batch(const Setup& setup);

Cost cost_of(const Setup& setup, const Constants& constants);

}  // namespace ecocompute::physics
