// Whether a loaded card has reached its steady state.
#pragma once

#include <optional>
#include <span>

#include "sensor/recording.hpp"

namespace ecocompute {

/// The protocol's steady state: three readings in a row within 2 °C. They are taken 10 s apart,
/// ending with the last of `states`: a card with 10 °C to go can gain under 2 °C in 4 s. Returns
/// their mean, unless power or clocks still move, as when a card throttles to hold its temperature.
std::optional<double> plateau_c(std::span<const StateReading> states);

/// Whether power and clocks, as far as they are known, were the same in both halves of the last
/// 20 s.
bool load_is_level(std::span<const StateReading> states);

}  // namespace ecocompute
