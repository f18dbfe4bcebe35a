#include "model/load.hpp"

#include <fmt/format.h>

namespace ecocompute {

std::string level_text(const LoadLevel& level) {
  if (!level.rate) return fmt::format("{} at once", level.amount());
  return fmt::format("{} request{} a second", *level.rate, level.rate == 1.0 ? "" : "s");
}

std::string level_slug(const LoadLevel& level) {
  return fmt::format("{}-{}", level.rate ? "rate" : "concurrency", level.amount());
}

}  // namespace ecocompute
