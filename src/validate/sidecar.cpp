#include "validate/sidecar.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "base/error.hpp"
#include "base/excerpt.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

/// Without blocking, so that a named pipe is refused rather than waited for.
Descriptor open_no_link(const fs::path& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
}

Error cannot_read(const std::string& reason) {
  return invalid_input("the file cannot be read: " + reason,
                       "keep the traces in the report's folder, under the names that it gives");
}

Error leaves_folder(const char* how) {
  return invalid_input(
      fmt::format("the path leaves the report's folder{}, so it was not read", how),
      "put the file itself in that folder, and name it by a relative path");
}

Descriptor open_inside(const fs::path& folder, const std::string& name) {
  if (!is_inner_path(name)) throw leaves_folder("");
  if (!contains(name, "/")) {
    if (Descriptor file = open_no_link(folder / name)) return file;
  }
  std::error_code error;
  const fs::path root = fs::canonical(folder, error);
  const fs::path real = error ? root : fs::canonical(root / name, error);
  if (error) throw cannot_read(error.message());
  if (std::ranges::mismatch(root, real).in1 != root.end()) throw leaves_folder(" through a link");
  Descriptor file = open_no_link(real);
  if (!file) throw cannot_read(system_message());
  return file;
}

}  // namespace

fs::path folder_of_report(const fs::path& report) {
  std::error_code error;
  fs::path real = fs::is_symlink(report, error) ? fs::canonical(report, error) : report;
  if (error) real = report;
  return real.has_parent_path() ? real.parent_path() : ".";
}

bool is_inner_path(std::string_view name) {
  const std::string path = replace_all(std::string(name), "\\", "/");
  const bool drive = path.size() >= 2 && path[1] == ':';
  return !drive && !path.starts_with('/') && path.find('\0') == std::string::npos &&
         !contains("/" + path + "/", "/../");
}

Sidecar::Sidecar(const fs::path& folder, const std::string& name)
    : file_(open_inside(folder, name)) {
  struct stat status{};
  if (::fstat(file_.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw cannot_read("it is not an ordinary file");
  }
  if (std::cmp_greater(status.st_size, kLargestTraceBytes)) {
    throw unreadable_input(fmt::format("the trace {} is past the limit of {}", excerpt(name),
                                       format_bytes(kLargestTraceBytes)),
                           "Check that it is the file you meant.");
  }
}

void Sidecar::stream(const std::function<void(std::string_view)>& consume) const {
  std::array<char, 65536> buffer;
  while (const auto count = ::read(file_.get(), buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) throw cannot_read(system_message());
    if (count > 0) consume({buffer.data(), static_cast<std::size_t>(count)});
  }
}

std::string Sidecar::copy_to(const fs::path& target) const {
  fs::create_directories(target.parent_path());
  std::ofstream copy(target, std::ios::binary);
  Sha256 hash;
  stream([&](std::string_view piece) {
    hash.add(piece);
    copy << piece;
  });
  copy.close();
  if (!copy) {
    throw unreadable_input(fmt::format("cannot write {}: {}", target.string(), system_message()),
                           "Check the folder's permissions and the free space.");
  }
  return hash.finish();
}

TraceScan scan_trace(const Sidecar& file, const std::optional<Interval>& rows,
                     const std::optional<Interval>& seconds) {
  TraceScan scan;
  TraceReader reader([&](std::span<const PowerSample> samples) {
    for (const PowerSample& sample : samples) {
      const std::size_t row = scan.all.rows;
      const auto index = static_cast<double>(row);
      if (rows && index >= rows->low && index <= rows->high) scan.by_rows.add(row, sample);
      if (seconds && lies_between(sample.t_s, seconds->low, seconds->high)) {
        scan.by_time.add(row, sample);
      }
      scan.all.add(row, sample);
    }
  });
  Sha256 hash;
  file.stream([&](std::string_view piece) {
    scan.bytes += piece.size();
    hash.add(piece);
    reader.add(piece);
  });
  reader.finish();
  scan.sha256 = hash.finish();
  scan.plain_utf8 = reader.is_plain_utf8();
  scan.fault = reader.fault();
  return scan;
}

}  // namespace ecocompute
