// Chooses the sensor from --sensor, --device and where the engine computes.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "model/plan.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

/// Where an engine computes, as far as it says.
struct EnginePlace {
  /// "cpu", "cuda", ...
  std::optional<std::string> backend;
  /// UUIDs, PCI addresses or the engine's own names.
  std::vector<std::string> devices;

  bool on_cpu() const;
  bool on_card() const;
};

/// Asks the engine where it computes. It is given the likeliest sensor, if there is one, so that it
/// can first restrict the engine to that sensor's devices.
using PlaceQuery = std::function<EnginePlace(const Sensor*)>;

/// Never null: without a sensor the result's kind is "none". `ask` is called once, and only after
/// an unreadable NVIDIA card has been refused, because asking can mean installing an engine.
std::unique_ptr<Sensor> choose_sensor(const Plan& plan, const PlaceQuery& ask, const Env& env);

/// Throws measurement_failed if `place` is known to be a card that `sensor` does not meter.
void require_metered_place(const SensorInfo& sensor, const EnginePlace& place, const Env& env);

/// The card that an unconfined engine would take, and its driver, whether or not it can be
/// metered. The kind is "nvml", "amdgpu", or "none" without one.
SensorInfo default_card_info(const Env& env);

/// Whether NVML is installed but its driver is not loaded, as after a card was removed.
bool nvml_lacks_driver();

/// A sensor for each other card of this machine that can be read, hidden ones too.
std::vector<std::unique_ptr<Sensor>> open_cards_other_than(const std::vector<Device>& metered,
                                                           const Env& env);

}  // namespace ecocompute
