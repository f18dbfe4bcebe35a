#include "study/card_locks.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "io/paths.hpp"

namespace ecocompute {
namespace {

fs::path locks_folder() {
  if (const auto folder = environment_variable("ECOCOMPUTE_LOCKS")) return *folder;
  // Not TMPDIR, which differs between users and between jobs.
  fs::path shared = "/tmp/ecocompute-locks";
  std::error_code reported_by_lock;
  if (fs::create_directory(shared, reported_by_lock)) {
    fs::permissions(shared, fs::perms::all | fs::perms::sticky_bit, reported_by_lock);
  }
  return shared;
}

fs::path lock_file_of(const Device& device) {
  return locks_folder() / (replace_all(device.uuid, "/", "_") + ".lock");
}

}  // namespace

std::optional<FileLock> try_lock_device(const Device& device) {
  return FileLock::try_acquire(lock_file_of(device));
}

std::vector<FileLock> lock_devices(std::vector<Device> devices, Progress& progress) {
  // One order for everyone, or two sessions on the same two cards could wait for each other.
  std::ranges::sort(devices, {}, &Device::uuid);
  std::vector<FileLock> locks;
  for (const Device& device : devices) {
    const fs::path file = lock_file_of(device);
    locks.push_back(FileLock::acquire(file, [&] {
      progress.note("Waiting for " + device.name + ": another measurement holds " + file.string());
    }));
  }
  return locks;
}

}  // namespace ecocompute
