// JSON that a worker or a server wrote, and that may hold anything.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string_view>

#include "base/json.hpp"
#include "base/text.hpp"

namespace ecocompute {

/// Copying a JSON value recurses, so absurd nesting is never parsed.
inline bool nests_too_deeply(std::string_view text) {
  constexpr int deepest = 200;
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size() && depth <= deepest; ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == '{' || c == '[')) ++depth;
    if (!in_string && (c == '}' || c == ']')) --depth;
  }
  return depth > deepest;
}

/// Parses `text`, and returns null unless it is one JSON object.
inline Json parse_foreign_object(std::string_view text) {
  if (!trim(text).starts_with('{') || nests_too_deeply(text)) return nullptr;
  Json value = Json::parse(text, nullptr, false);
  return value.is_object() ? std::move(value) : Json();
}

/// Empty unless the value at `path` is a whole number from 0 up that `Integer` holds.
template <typename Integer>
std::optional<Integer> count_at(const Json& reply, std::string_view path) {
  const auto number = find_number(reply, path);
  if (!number || *number < 0 || *number != std::floor(*number) ||
      *number >= static_cast<double>(std::numeric_limits<Integer>::max())) {
    return std::nullopt;
  }
  return static_cast<Integer>(*number);
}

}  // namespace ecocompute
