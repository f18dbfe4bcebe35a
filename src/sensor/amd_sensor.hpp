// AMD cards, through the amdgpu driver's hwmon files.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sensor/sensor.hpp"

namespace ecocompute {

/// `devices` are positions among the AMD cards, or UUIDs; empty means the first card. Null where
/// there is none. Throws measurement_failed for one that is missing or has no power reading.
std::unique_ptr<Sensor> open_amd(const std::vector<std::string>& devices);

std::vector<Device> amd_cards();

}  // namespace ecocompute
