// AMD cards, through the amdgpu driver's hwmon files.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

/// `devices` are positions among the AMD cards, UUIDs or PCI addresses; empty means the card with
/// the most memory. Null where there is none. Throws measurement_failed for one that is missing or
/// has no power reading. A card that is asleep opens, and reads no power at 0% until it wakes.
std::unique_ptr<Sensor> open_amd(const std::vector<std::string>& devices, const Env& env);

/// The machine's AMD cards, with the one that has the most memory first.
std::vector<Device> amd_cards(const Env& env);

/// `pci_address` is such as "0000:03:00.0".
std::optional<Device> amd_card_at(const std::string& pci_address, const Env& env);

}  // namespace ecocompute
