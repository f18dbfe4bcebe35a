#include "sensor/sysfs.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/file/descriptor.hpp"
#include "base/text.hpp"

namespace ecocompute {

fs::path sysfs_root(const Env& env) { return env.variable("ECOCOMPUTE_SYSFS").value_or("/sys"); }

std::optional<std::string> read_attribute(const fs::path& file) {
  const Descriptor descriptor(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> buffer{};
  const ssize_t size = descriptor ? ::read(descriptor.get(), buffer.data(), buffer.size()) : -1;
  if (size <= 0) return std::nullopt;
  const std::string_view text = trim({buffer.data(), static_cast<std::size_t>(size)});
  if (text.empty()) return std::nullopt;
  return std::string(text);
}

std::optional<double> read_numeric_attribute(const fs::path& file, double scale) {
  const auto number = parse_number(read_attribute(file).value_or(""));
  if (!number) return std::nullopt;
  return *number * scale;
}

int attribute_error(const fs::path& file) {
  const Descriptor descriptor(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  char first = 0;
  return descriptor && ::read(descriptor.get(), &first, 1) >= 0 ? 0 : errno;
}

std::vector<fs::path> entries_starting_with(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> entries;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    if (entry.path().filename().string().starts_with(prefix)) entries.push_back(entry.path());
  }
  std::ranges::sort(entries, {}, [](const fs::path& path) {
    return std::pair(path.native().size(), path.native());
  });
  return entries;
}

}  // namespace ecocompute
