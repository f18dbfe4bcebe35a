// JSON that a worker or a server wrote, and that may hold anything.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string_view>

#include "core/json.hpp"
#include "core/text.hpp"

namespace ecocompute {

/// Null unless `text` is one JSON object.
inline Json parse_foreign_object(std::string_view text) {
  // Copying a JSON value recurses, so absurd nesting is never parsed.
  constexpr long most_brackets = 1000;
  if (!trim(text).starts_with('{') ||
      std::ranges::count_if(text, [](char c) { return c == '{' || c == '['; }) > most_brackets) {
    return nullptr;
  }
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
