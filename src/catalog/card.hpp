// Graphics cards, by the names that people and drivers give them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ecocompute {

struct Card {
  /// Empty where only the architecture is known.
  std::string name;
  /// The same however the name was written.
  std::string id;
  std::string arch;
  /// Shared by variants of one design, such as every A100.
  std::string chip;
  /// "hbm", "gddr" or "lpddr"; empty if unknown.
  std::string memory_kind;
  /// As sold, so in units of 2^30 bytes.
  std::optional<double> memory_gb;
  std::optional<double> bandwidth_gb_s;
  std::optional<double> rated_watts;
  /// Dense 16-bit matrix arithmetic that sums in 32 bits, and 32-bit integer arithmetic.
  std::optional<double> tflops;
  std::optional<double> integer_tops;
};

std::span<const Card> known_cards();
/// Newest first.
std::vector<std::string> known_architectures();
bool is_nvidia_architecture(std::string_view arch);
bool is_amd_architecture(std::string_view arch);

/// "4090", "NVIDIA A100-SXM4-80GB". A name that leaves the variant open means the first in the
/// table.
std::optional<Card> find_card(std::string_view name);
/// The table's card, or else one with just this name and architecture.
Card card_named(std::string_view name, std::string_view arch);
/// The card that stands for an architecture where figures are needed; null if none does.
const Card* typical_card(std::string_view arch);
/// A few known names that resemble an unknown one.
std::vector<std::string> similar_cards(std::string_view name);

/// A card as people write it in a flag or a table: "2x RTX 4090", "RTX 4090 (node3)".
struct TypedCard {
  std::string name;
  /// Where the text says how many.
  std::optional<int> count;
};

/// A remark in brackets is dropped only if that leaves a card of our table.
TypedCard read_typed_card(const std::string& text);

}  // namespace ecocompute
