// Checks that a window's energy is the model's, and is believable.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/plan.hpp"
#include "protocol/cooldown.hpp"
#include "protocol/window.hpp"

namespace ecocompute {

struct Finding {
  /// A session warns of each topic once.
  std::string topic;
  std::string warning;
};

struct Judgement {
  /// Why the run cannot carry a recommendation.
  std::optional<std::string> doubt;
  std::vector<Finding> findings;
};

/// Only whether the cards worked. Throws measurement_failed if every one stayed idle.
Judgement judge_activity(const SensorInfo& sensor, const std::vector<IdleDevice>& idle,
                         const MeteredWindow& window);

/// All the checks; that one too, unless the plan is under load.
Judgement judge_window(const Plan& plan, const SensorInfo& sensor,
                       const std::vector<IdleDevice>& idle, const BeforeRun& before,
                       const MeteredWindow& window);

}  // namespace ecocompute
