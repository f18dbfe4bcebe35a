// From --sensor and --device to a sensor.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/plan.hpp"
#include "core/progress.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

/// Where the engine computes, such as "cpu" or "cuda", if it says. It gets the NVIDIA sensor, if
/// there is one, so that it can confine the engine before asking.
using BackendQuery = std::function<std::optional<std::string>(const Sensor*)>;

/// Never null: without a sensor the result's kind is "none". `backend` is called once, and only
/// after an unreadable card has been refused, because asking can mean installing an engine.
std::unique_ptr<Sensor> choose_sensor(const Plan& plan, const BackendQuery& backend,
                                      Progress& progress);

}  // namespace ecocompute
