#include "measure/card_locks.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

fs::path locks_folder(const Env& env) {
  if (const auto folder = env.variable("ECOCOMPUTE_LOCKS")) return *folder;
  // Not TMPDIR, which differs between users and between jobs.
  fs::path shared = "/tmp/ecocompute-locks";
  std::error_code reported_by_lock;
  if (fs::create_directory(shared, reported_by_lock)) {
    fs::permissions(shared, fs::perms::all | fs::perms::sticky_bit, reported_by_lock);
  }
  return shared;
}

fs::path device_lock_file(const Device& device, const fs::path& folder) {
  return folder / (replace_all(device.uuid, "/", "_") + ".lock");
}

bool is_held(const fs::path& lock_file) {
  try {
    return lock_file.extension() == ".lock" && !FileLock::try_acquire(lock_file);
  } catch (const Error&) {
    return false;  // all users share the folder, and may leave anything in it
  }
}

}  // namespace

std::optional<FileLock> try_lock_device(const Device& device, const Env& env) {
  return FileLock::try_acquire(device_lock_file(device, locks_folder(env)));
}

bool is_device_locked(const Device& device, const Env& env) {
  return is_held(device_lock_file(device, locks_folder(env)));
}

std::vector<FileLock> lock_devices(std::vector<Device> devices, const Env& env) {
  // One order for everyone, or two sessions on the same two cards could wait for each other.
  std::ranges::sort(devices, {}, &Device::uuid);
  std::vector<FileLock> locks;
  for (const Device& device : devices) {
    const fs::path file = device_lock_file(device, locks_folder(env));
    locks.push_back(FileLock::acquire(file, env, [&] {
      env.note("Waiting for " + device.name +
               ": another measurement is using it, and holds the lock " + file.string());
    }));
  }
  return locks;
}

bool warn_of_side_by_side(const std::vector<Device>& ours, const Env& env) {
  if (ours.empty()) return false;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(locks_folder(env), absent)) {
    const fs::path& file = entry.path();
    const auto locks_it = [&](const Device& device) {
      return device_lock_file(device, file.parent_path()) == file;
    };
    if (std::ranges::any_of(ours, locks_it) || !is_held(file)) continue;
    env.warn(
        "Measured side by side with another measurement on this machine. They share its CPU and "
        "cooling, which can slow a small model. To rule that out, run one at a time.");
    return true;
  }
  return false;
}

}  // namespace ecocompute
