// Checks that a window's energy is the model's, and is believable.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/protocol/cooldown.hpp"
#include "measure/protocol/window.hpp"
#include "model/doubt.hpp"
#include "model/plan.hpp"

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

// Whether a card worked in a window, and whether other work spoils the figure, judged by whichever
// signals the card gives. These are pure functions.

enum class CardUse {
  worked,
  idle,
  /// Power rose no more than an open CUDA context alone raises it, and utilization does not tell.
  unknown
};

CardUse card_use(const Device& card, const CardLevel& idle, const DeviceActivity& window);

/// Whether it was idle, with not even a burst of work too short for its utilization to show.
bool stayed_idle(const Device& card, const CardLevel& idle, const DeviceActivity& window);

/// Whether the `other` work seen before a run is large enough to spoil the window's figure.
bool spoils_window(const CardLevel& other, const CardLevel& idle, const DeviceActivity& window);

}  // namespace ecocompute
