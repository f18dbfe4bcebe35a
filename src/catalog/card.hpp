// Graphics cards, by the names that people and drivers give them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ecocompute {

struct Card {
  /// The card's name. It is empty where only the architecture is known.
  std::string name;
  /// Identifies the card, and is the same however its name was written.
  std::string id;
  std::string arch;
  /// The name that variants of one design share, such as every A100.
  std::string chip;
  /// "hbm", "gddr" or "lpddr"; empty if unknown.
  std::string memory_kind;
  /// The VRAM as the card is sold, in units of 2^30 bytes.
  std::optional<double> memory_gb;
  std::optional<double> bandwidth_gb_s;
  std::optional<double> rated_watts;
  /// The peak rates of dense 16-bit matrix arithmetic with 32-bit accumulation, and of 32-bit
  /// integer arithmetic.
  std::optional<double> tflops;
  std::optional<double> integer_tops;
};

std::span<const Card> known_cards();
/// The architectures of the known cards, with the newest first.
std::vector<std::string> known_architectures();
bool is_nvidia_architecture(std::string_view arch);
bool is_amd_architecture(std::string_view arch);

/// Finds a card by a name such as "4090" or "NVIDIA A100-SXM4-80GB". A name that leaves the variant
/// open means the first such card in the table.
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
  /// The number of cards, if the text gives one.
  std::optional<int> count;
};

/// Splits the text into a name and a count. A remark in brackets is dropped only if that leaves the
/// name of a known card.
TypedCard read_typed_card(const std::string& text);

}  // namespace ecocompute
