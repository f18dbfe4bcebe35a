#include "io/clock.hpp"

#include <fmt/chrono.h>

namespace ecocompute {

std::string utc_now() {
  const auto now = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  return fmt::format("{:%FT%T}Z", now);
}

}  // namespace ecocompute
