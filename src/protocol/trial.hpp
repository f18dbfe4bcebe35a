// One run, from the cooldown before it to its process's end:
//
//   cool down | start, load | warm up | WINDOW: the iterations, back to back | score quality
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/trace.hpp"
#include "engine/engine.hpp"
#include "protocol/cooldown.hpp"
#include "protocol/guards.hpp"
#include "protocol/unmetered_cards.hpp"
#include "protocol/window.hpp"
#include "sensor/sampler.hpp"

namespace ecocompute {

/// What the runs of a session share.
struct Bench {
  const Plan& plan;
  Sensor& sensor;
  EngineLauncher& engine;
  Cooldown& rest;
  UnmeteredCards& unmetered;
  const Env& env;
};

struct TrialHooks {
  std::function<void(const std::string& phase)> on_status;
  std::function<void(const Doubt&)> on_doubt;
  /// May throw to refuse the model.
  std::function<void(const LoadedModel&)> on_loaded;
  std::function<void(double seconds)> on_generation;
  /// Called after a good window, while the model is still loaded; empty if there is no need.
  std::function<void(Runner&)> score;
};

}  // namespace ecocompute
