#include "base/file/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>

#include "base/error.hpp"
#include "base/file/descriptor.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

bool write_and_sync(const Descriptor& file, std::string_view content) {
  while (!content.empty()) {
    const auto written = ::write(file.get(), content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(static_cast<std::size_t>(written));
  }
  return ::fsync(file.get()) == 0;
}

}  // namespace

void stream_file(const fs::path& path, const std::function<void(std::string_view)>& consume) {
  const auto failure = [&] {
    return unreadable_input(fmt::format("cannot read {}: {}", path.string(), system_message()),
                            "Check the path and its permissions.");
  };
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw failure();
  std::array<char, 65536> buffer;
  while (const auto count = ::read(file.get(), buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) throw failure();
    if (count > 0) consume({buffer.data(), static_cast<std::size_t>(count)});
  }
}

std::string read_bytes(const fs::path& path, std::size_t limit) {
  std::string bytes;
  stream_file(path, [&](std::string_view piece) {
    if (bytes.size() + piece.size() > limit) {
      throw unreadable_input(fmt::format("{} is larger than the limit of {}", path.string(),
                                         format_bytes(static_cast<double>(limit))),
                             "Check that it is the file you meant.");
    }
    bytes += piece;
  });
  return bytes;
}

void write_atomically(const fs::path& path, std::string_view content) {
  std::error_code reported_by_open;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), reported_by_open);
  const std::string temporary = fmt::format("{}.{}.partial", path.string(), ::getpid());
  const Descriptor file(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  // A file that was private stays so.
  if (struct stat old{}; file && ::stat(path.c_str(), &old) == 0) ::fchmod(file.get(), old.st_mode);
  if (file && write_and_sync(file, content) && ::rename(temporary.c_str(), path.c_str()) == 0) {
    return;
  }
  const std::string reason = system_message();
  ::unlink(temporary.c_str());
  throw unreadable_input(fmt::format("cannot write {}: {}", path.string(), reason),
                         "Check the folder's permissions and the free space.");
}

}  // namespace ecocompute
