// What drives a deployment in one run, and what comes of it.
#pragma once

#include <cstdlib>
#include <functional>
#include <vector>

#include "protocol/deployment.hpp"
#include "protocol/trial.hpp"

namespace ecocompute {

struct Workload {
  /// Warms a loaded deployment up, and opens one window or several.
  std::function<void(Deployment&)> drive;
  /// A little more of the same work, outside any window, to see which cards it wakes.
  std::function<void(Deployment&)> exercise;
};

/// The workload for a fixed batch: a warm-up, then the iterations back to back in one window. It
/// notes the warm-up and the prompt's length in `run`. All three arguments must outlive it.
Workload generation_loop(const Bench& bench, Run& run, const TrialHooks& hooks);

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
std::vector<WindowOfRun> run_workload(const Bench& bench, const Arm& arm,
                                      const PreparedArm& prepared, Run& run,
                                      const TrialHooks& hooks, const Workload& workload);

}  // namespace ecocompute
