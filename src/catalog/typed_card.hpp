// Cards as people write them in a question or a table: "dual 3090", "RTX 4090 (node3)".
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/card.hpp"

namespace ecocompute {

struct TypedCard {
  std::string name;
  /// The number of cards, if the text gives one.
  std::optional<int> count;
};

/// Splits the text into a name and a count. A remark in brackets is dropped only if that leaves the
/// name of a known card.
TypedCard read_typed_card(const std::string& text);

/// The card that somebody who asks a question means. Beyond find_card_at_any_size, it takes a
/// plural, words in another order, a board maker's words, a size without its unit, and the "s" that
/// stands for Super.
std::optional<Card> find_typed_card(const TypedCard& typed);

/// Whether the name ends in a size that the card is sold with, without the unit: "A100 40".
bool ends_in_bare_size(const std::string& name);

/// Whether a card of this name is sold with so much memory.
bool is_sold_size(const Card& card);

/// Each of the `count` cards, if the memory of `card` is rather what they have together, as in
/// "2x3090 48GB".
std::optional<Card> share_of_total_memory(const Card& card, std::optional<int> count);

/// Whether the name ends in an "s" that may be a plural as well as the mark of a Super.
bool may_be_plural_or_super(const TypedCard& typed);

/// The 2 of "2", "two" and "dual".
std::optional<int> count_of_cards(std::string_view word);

}  // namespace ecocompute
