// What a card's power can be, from its limits alone.
#pragma once

#include <optional>

#include "core/device.hpp"

namespace ecocompute {

/// An idle desktop's utilization reads up to this, at idle clocks.
inline constexpr double kDesktopPercent = 55;

/// The highest limit that the card is known to allow, `now_w` included.
std::optional<double> highest_limit_w(const Device& device, std::optional<double> now_w = {});

/// Whether `now_w` is the limit that `device` had, allowing for one that floats.
bool has_same_limit(const Device& device, std::optional<double> now_w);

/// Up to this, a card is idle whatever its utilization. Some idle higher, but show 0% then.
double idle_ceiling_w(const Device& device);

}  // namespace ecocompute
