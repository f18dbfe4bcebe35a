// A card as people write it in a table: "2x RTX 4090", "RTX 4090 (node3)".
#pragma once

#include <optional>
#include <string>

namespace ecocompute {

struct TypedCard {
  std::string name;
  /// Where the text says how many.
  std::optional<int> count;
};

/// A remark in brackets is dropped only if that leaves a card of our table.
TypedCard read_typed_card(const std::string& text);

}  // namespace ecocompute
