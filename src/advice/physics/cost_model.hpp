// The physical model of the time and energy of inference: of reading each prompt (prefill), and of
// each decoding step after it. See docs/predictions.md. scripts/fit/physics.py computes the same
// model over whole columns.
#pragma once

#include "advice/physics/constants.hpp"
#include "advice/physics/setup.hpp"

namespace ecocompute::physics {

/// What the time goes into. The first four add up to 1.
struct TimeShares {
  double memory = 0;
  double compute = 0;
  /// This includes launching kernels and waiting for other cards.
  double host = 0;
  /// Waiting for the weights that lie in the host's memory.
  double offload = 0;
  /// Across those four, the shares that go into prompts and that the power limit adds.
  double prompt = 0;
  double throttled = 0;
};

/// The time and energy for each output token, over the whole batch and all the cards.
struct Cost {
  double seconds = 0;
  double joules = 0;
  /// A lower bound on `seconds`: the time to read the bytes at the rated bandwidths.
  double least_seconds = 0;
  /// The two phases: one decoding step of the whole batch, and what reading one prompt adds.
  double step_seconds = 0;
  double prompt_seconds = 0;
  TimeShares shares;
  TimeShares step_shares;
  TimeShares prompt_shares;
  /// The share of the energy that is drawn whatever the card does.
  double floor = 0;
  /// What the cards would draw with no power limit.
  double wanted_watts = 0;
  /// Sequences at once: fewer than were asked for if the cache is full, or if few arrive.
  double batch = 1;
  /// Whether requests arrive faster than they leave.
  bool saturated = false;
};

Cost modelled_cost(const Setup& setup, const Constants& constants);

}  // namespace ecocompute::physics
