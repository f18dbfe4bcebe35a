// Checks that a window's energy is the model's, and is believable.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/plan.hpp"
#include "protocol/cooldown.hpp"
#include "protocol/window.hpp"
#include "record/doubt.hpp"

namespace ecocompute {

struct Judgement {
  /// Why the run cannot carry a recommendation.
  std::optional<std::string> reason_to_withhold;
  /// That doubt and every lesser one, for the warnings.
  std::vector<Doubt> doubts;
};

/// Throws measurement_failed if weights of this size cannot lie on the metered cards other than
/// `idle_cards`. Some drivers then spill them into the host's memory, which no card's sensor sees.
void require_weights_on_cards(const Sensor& sensor, double weight_bytes,
                              const std::vector<std::string>& idle_cards = {});

/// Checks only whether the metered devices did any work. Throws measurement_failed if every card
/// stayed idle.
Judgement judge_activity(const SensorInfo& sensor, const std::vector<IdleDevice>& idle,
                         const MeteredWindow& window);

/// Runs every check on a window. That includes judge_activity, unless the plan is under load.
Judgement judge_window(const Plan& plan, const Sensor& sensor, const std::vector<IdleDevice>& idle,
                       const BeforeRun& before, const MeteredWindow& window);

}  // namespace ecocompute
