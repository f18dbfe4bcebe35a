// NVIDIA cards, through NVML.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

enum class NvmlMode { power, counter, power_else_counter };

/// Null where there is no driver or no visible card. Throws measurement_failed for a card that is
/// there but cannot be metered in that mode.
std::unique_ptr<Sensor> open_nvml(NvmlMode mode, const std::vector<std::string>& devices,
                                  const Env& env);

/// The NVIDIA cards that an engine would see; empty without a driver.
std::vector<Device> visible_nvidia_cards(const Env& env);

}  // namespace ecocompute
