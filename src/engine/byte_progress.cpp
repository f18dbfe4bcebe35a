#include "engine/byte_progress.hpp"

#include <fmt/format.h>

#include <system_error>
#include <utility>

#include "base/sha256.hpp"
#include "base/text.hpp"

namespace ecocompute {

ByteProgress::ByteProgress(std::string activity, std::optional<std::int64_t> total, const Env& env)
    : activity_(std::move(activity)), total_(total), env_(env), watch_(env.clock()) {}

void ByteProgress::show(std::int64_t done, std::int64_t fresh) const {
  // The first moments say little of the speed.
  constexpr double kLeastSecondsForSpeed = 0.5;
  const auto bytes = static_cast<double>(done);
  Status status{.activity = fmt::format("{}: {}", activity_, format_bytes(bytes))};
  if (total_ > 0) {
    const auto total = static_cast<double>(*total_);
    status.activity += " of " + format_bytes(total);
    status.share_done = bytes / total;
    if (const double seconds = watch_.seconds(); fresh > 0 && seconds >= kLeastSecondsForSpeed)
      status.seconds_left = (total - bytes) * seconds / static_cast<double>(fresh);
  }
  env_.status(status);
}

std::string hash_with_progress(const fs::path& path, const fs::path& name, const Env& env) {
  std::error_code reported_by_reading;
  const auto size = static_cast<std::int64_t>(fs::file_size(path, reported_by_reading));
  const ByteProgress progress("Checking " + name.filename().string(), size, env);
  return sha256_of_file(path, [&](std::int64_t done) {
    env.throw_if_stopped();
    progress.show(done, done);
  });
}

}  // namespace ecocompute
