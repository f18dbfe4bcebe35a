// Keeps two measurements off one card, whoever started them.
#pragma once

#include <vector>

#include "core/device.hpp"
#include "core/progress.hpp"
#include "io/file_lock.hpp"

namespace ecocompute {

/// Waits until every device is ours, saying so if it has to. The locks lie in ECOCOMPUTE_LOCKS,
/// or else in a folder under /tmp that all users share.
std::vector<FileLock> lock_devices(std::vector<Device> devices, Progress& progress);

/// Nothing if a measurement holds the device.
std::optional<FileLock> try_lock_device(const Device& device);

}  // namespace ecocompute
