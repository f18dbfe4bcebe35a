// Whether a card worked in a window, and whether other work spoils the figure, judged by whichever
// signals the card gives. These are pure functions.
#pragma once

#include "protocol/cooldown.hpp"
#include "protocol/window.hpp"

namespace ecocompute {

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
