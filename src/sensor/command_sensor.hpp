// The sensor that reads a shell command's output.
#pragma once

#include <memory>
#include <string>

#include "io/env.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

/// Runs `command`, again whenever it exits, for as long as the sensor lives. Each line is one
/// reading in watts, which stands until the next is due. Waits for the first readings, and throws
/// measurement_failed if none comes within `patience_s`. `card` is named in the sensor's scope.
std::unique_ptr<Sensor> open_command_sensor(const std::string& command, const SensorInfo& card,
                                            double patience_s, const Env& env);

}  // namespace ecocompute
