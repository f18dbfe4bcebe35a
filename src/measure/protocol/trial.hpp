// One run, from the cooldown before it to its process's end:
//
//   cool down | start, load | warm up | WINDOW: the iterations, back to back | score quality
#pragma once

#include <cstdlib>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.hpp"
#include "measure/protocol/cooldown.hpp"
#include "measure/protocol/deployment.hpp"
#include "measure/protocol/guards.hpp"
#include "measure/protocol/unmetered_cards.hpp"
#include "measure/protocol/window.hpp"
#include "model/trace.hpp"
#include "sensor/sampling.hpp"

namespace ecocompute {

/// What the runs of a session share.
struct TrialSetup {
  const Plan& plan;
  Sensor& sensor;
  EngineLauncher& engine;
  Cooldown& cooldown;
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

// What drives a deployment in one run, and what comes of it.

struct Workload {
  /// Warms a loaded deployment up, and opens one window or several.
  std::function<void(Deployment&)> drive;
  /// A little more of the same work, outside any window, to see which cards it wakes.
  std::function<void(Deployment&)> exercise;
};

/// The workload for a fixed batch: a warm-up, then the iterations back to back in one window. It
/// notes the warm-up and the prompt's length in `run`. All three arguments must outlive it.
Workload generation_loop(const TrialSetup& setup, Run& run, const TrialHooks& hooks);

/// Whether an engine read a prompt far enough from the length asked for to tell the user.
inline bool prompt_is_off(int read, int asked) { return std::abs(read - asked) > 8 + (asked / 4); }

/// Under load a card may well idle for most of a level. So whether the engine computes on it is
/// judged in a window of this name, and nothing else is.
inline constexpr const char* kWarmUpWindow = "warm-up";

struct WindowOfRun {
  std::string name;
  /// The run, with this window's figures and doubt.
  Run run;
  RunTraces traces;
};

/// Cools down, deploys the arm, lets `workload` drive it and judges each window. `run` gets what
/// they share. Throws if any of them fails.
std::vector<WindowOfRun> run_workload(const TrialSetup& setup, const Arm& arm,
                                      const PreparedArm& prepared, Run& run,
                                      const TrialHooks& hooks, const Workload& workload);

}  // namespace ecocompute
