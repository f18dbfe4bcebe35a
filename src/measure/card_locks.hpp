// Keeps two measurements off one card, whoever started them.
#pragma once

#include <vector>

#include "base/env.hpp"
#include "base/file/file_lock.hpp"
#include "model/device.hpp"

namespace ecocompute {

/// Waits until every device is ours, saying so if it has to. The locks lie in ECOCOMPUTE_LOCKS,
/// or else in a folder under /tmp that all users share.
std::vector<FileLock> lock_devices(std::vector<Device> devices, const Env& env);

/// Locks the device without waiting. Returns nothing if another measurement holds it.
std::optional<FileLock> try_lock_device(const Device& device, const Env& env);
/// Whether a measurement holds it.
bool is_device_locked(const Device& device, const Env& env);

/// Warns, and returns true, if a measurement holds any device of this machine other than `ours`.
bool warn_of_side_by_side(const std::vector<Device>& ours, const Env& env);

}  // namespace ecocompute
