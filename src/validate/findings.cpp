#include "validate/findings.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace ecocompute {

std::string describe(const Violation& violation) {
  const auto& [clause, place, message, remedy] = violation;
  if (clause == kSchemaClause) {
    return fmt::format("{}; {} (at {})", message, remedy, place.empty() ? "<root>" : place);
  }
  return fmt::format("[§{}] {}\n       fix: {}", clause, message, remedy);
}

std::string dotted_place(std::string_view place) {
  return replace_all(std::string(place), "/", ".");
}

}  // namespace ecocompute
