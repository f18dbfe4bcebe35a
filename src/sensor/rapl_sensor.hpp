// CPU packages, through the kernel's RAPL energy counters.
#pragma once

#include <memory>

#include "base/env.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

/// Null where there is no package zone. Throws measurement_failed if one cannot be read.
std::unique_ptr<Sensor> open_rapl(const Env& env);

}  // namespace ecocompute
