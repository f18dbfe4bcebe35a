// Whether the temperature has levelled off.
#pragma once

#include <optional>
#include <span>

#include "sensor/recording.hpp"

namespace ecocompute {

/// The protocol's steady state: three readings in a row within 2 °C. They are taken 2 s apart,
/// ending with the last of `states`, since any three quick ones agree. Returns their mean.
std::optional<double> plateau_c(std::span<const StateReading> states);

}  // namespace ecocompute
