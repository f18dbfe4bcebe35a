// Graphics cards and chips with a GPU, by the names that people and drivers give them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ecocompute {

enum class Vendor { unknown, nvidia, amd, intel, apple };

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
  /// The VRAM as the card is sold, or all of a unified memory, in units of 2^30 bytes.
  std::optional<double> memory_gb;
  std::optional<double> bandwidth_gb_s;
  std::optional<double> rated_watts;
  /// The peak rates of dense 16-bit matrix arithmetic with 32-bit accumulation, and of 32-bit
  /// integer arithmetic.
  std::optional<double> tflops;
  std::optional<double> integer_tops;

  /// Whether the name left the memory open, so that `memory_gb` is only one of `sizes_sold`.
  bool memory_is_assumed = false;
  /// Whether its watts, rated or measured, are the whole package's: the CPU's as well as the GPU's.
  bool watts_cover_package = false;
  /// Whether the driver lets its owner set a power limit, as it does not in a laptop or a package.
  bool power_limit_is_settable = true;
  /// The lowest power limit that it is known to take. The highest is about `rated_watts`.
  std::optional<double> lowest_limit_w;
  /// Whether it can multiply in FP8.
  bool has_fp8 = false;
  /// Whether it is made for servers, and not for a desk.
  bool is_for_datacenters = false;

  Vendor vendor() const;
  /// Whether the GPU and the CPU share one memory, so that there is no other to offload to.
  bool has_unified_memory() const { return memory_kind == "lpddr"; }
  /// The share of `memory_gb` that the system lets the GPU use by default; 1 for a card's own VRAM.
  double gpu_memory_share() const;
};

std::span<const Card> known_cards();
/// The architectures of the known cards, with the newest first.
std::vector<std::string> known_architectures();
Vendor vendor_of(std::string_view arch);
inline bool is_nvidia_architecture(std::string_view arch) {
  return vendor_of(arch) == Vendor::nvidia;
}
inline bool is_amd_architecture(std::string_view arch) { return vendor_of(arch) == Vendor::amd; }

/// Finds a card by a name such as "4090", "NVIDIA A100-SXM4-80GB" or "MacBook Pro M2 Max 64GB". A
/// name that leaves the variant open means the first such card in the table.
std::optional<Card> find_card(std::string_view name);
/// Like find_card, for a question: it also takes a size that the card is not sold with, as in "RTX
/// 4090 48GB", and the name of a processor for the GPU in it.
std::optional<Card> find_card_at_any_size(std::string_view name);
/// The table's card, or else one with just this name and architecture.
Card card_named(std::string_view name, std::string_view arch);
/// The variant of `card` that is sold with so much memory, or else `card` itself at that size.
Card with_memory(Card card, double memory_gb);
/// `card` with another bandwidth. It is then another card, for which the measurements of the first
/// do not stand. One without a name gets one.
Card with_bandwidth(Card card, double bandwidth_gb_s);
/// Every size of memory that is sold under this card's name, in rising order.
std::vector<double> sizes_sold(const Card& card);
/// The card that stands for an architecture where figures are needed; null if none does.
const Card* typical_card(std::string_view arch);
/// A few known names that resemble an unknown one. They are all of one maker, and of the one that
/// the name gives if it does.
std::vector<std::string> similar_cards(std::string_view name);

}  // namespace ecocompute
