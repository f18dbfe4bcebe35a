// Bounds on a card's power that follow from its power limits alone.
#pragma once

#include <optional>

#include "core/device.hpp"

namespace ecocompute {

/// A card that only drives a desktop can show up to this utilization, at idle clocks.
inline constexpr double kDesktopPercent = 55;

/// The highest limit that the card is known to allow, `now_w` included.
std::optional<double> highest_limit_w(const Device& device, std::optional<double> now_w = {});

/// Whether `now_w` is the power limit that `device` had. A limit that the firmware moves is allowed
/// to differ by more.
bool has_same_limit(const Device& device, std::optional<double> now_w);

/// Up to this power, a card counts as idle whatever utilization it shows. Some cards idle at a
/// higher power, but they then show 0%.
double idle_ceiling_w(const Device& device);

}  // namespace ecocompute
