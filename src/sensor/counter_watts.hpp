// Mean power from a sensor's counters alone.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "io/env.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

/// For each device, the mean power while `wait` runs; nothing where the counter cannot tell.
std::vector<std::optional<double>> counter_watts(Sensor& sensor, const std::function<void()>& wait,
                                                 const Env& env);

}  // namespace ecocompute
