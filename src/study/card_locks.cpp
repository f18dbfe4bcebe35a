#include "study/card_locks.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/paths.hpp"

namespace ecocompute {
namespace {

constexpr std::string_view kSideBySide = "Measured side by side";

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

bool is_held(const fs::path& lock_file) {
  try {
    return lock_file.extension() == ".lock" && !FileLock::try_acquire(lock_file);
  } catch (const Error&) {
    return false;  // all users share the folder, and may leave anything in it
  }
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

void warn_of_side_by_side(const std::vector<Device>& ours, Progress& progress) {
  if (ours.empty()) return;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(locks_folder(), absent)) {
    const fs::path& file = entry.path();
    if (std::ranges::find(ours, file, lock_file_of) != ours.end() || !is_held(file)) continue;
    progress.warn(std::string(kSideBySide) +
                  " with another device of this machine. They share its CPUs and cooling, which "
                  "can slow a small model; one at a time rules that out.");
    return;
  }
}

bool ran_side_by_side(const Session& session) {
  return std::ranges::any_of(session.warnings,
                             [](const std::string& line) { return line.starts_with(kSideBySide); });
}

}  // namespace ecocompute
