#include "base/file/file_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/error.hpp"

namespace ecocompute {
namespace {

Descriptor open_lock_file(const fs::path& path) {
  std::error_code reported_by_open;
  fs::create_directories(path.parent_path(), reported_by_open);
  // Without O_CREAT first: sticky folders refuse that flag on another user's file.
  constexpr int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW;
  Descriptor file(::open(path.c_str(), flags));
  if (file) return file;
  file = Descriptor(::open(path.c_str(), flags | O_CREAT, 0666));
  if (file) ::fchmod(file.get(), 0666);  // whatever the umask, other users must be able to wait
  return file;
}

}  // namespace

std::optional<FileLock> FileLock::try_acquire(const fs::path& path) {
  Descriptor file = open_lock_file(path);
  if (file && ::flock(file.get(), LOCK_EX | LOCK_NB) == 0) return FileLock(std::move(file));
  if (errno == EWOULDBLOCK) return std::nullopt;
  throw unreadable_input(fmt::format("cannot lock {}: {}", path.string(), system_message()),
                         "Check that the folder is writable and its file system supports locks.");
}

FileLock FileLock::acquire(const fs::path& path, const Env& env,
                           const std::function<void()>& on_wait) {
  auto lock = try_acquire(path);
  if (lock) return std::move(*lock);
  on_wait();
  env.status("Waiting for the other process");
  while (!lock) {
    env.pause(0.2);
    lock = try_acquire(path);
  }
  env.clear_status();
  return std::move(*lock);
}

}  // namespace ecocompute
