#include "evidence/typed_card.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "evidence/cards.hpp"

namespace ecocompute {
namespace {

constexpr std::string_view kDigits = "0123456789";

/// Takes "2x", "2 x", "x2" or "(x2)" from either end of `text`. "MI300X" has too many digits.
std::optional<int> take_count(std::string& text) {
  std::string plain = replace_all(replace_all(text, "\u00d7", "x"), "*", "x");
  const std::string lowered = lower(plain);
  std::string digits = lowered.substr(0, lowered.find_first_not_of(kDigits));
  if (const auto rest = trim(std::string_view(lowered).substr(digits.size()));
      !digits.empty() && rest.starts_with('x')) {
    plain.erase(0, lowered.find('x') + 1);
  } else {
    const std::size_t start = lowered.rfind(" x") != std::string::npos
                                  ? lowered.rfind(" x")
                                  : std::min(lowered.rfind('('), lowered.size());
    digits = lowered.substr(start);
    if (std::ranges::count(digits, 'x') != 1) return std::nullopt;
    std::erase_if(digits, [](char c) { return contains(" ()x", {&c, 1}); });
    plain.resize(start);
  }
  if (digits.empty() || digits.size() > 2 || digits[0] == '0' ||
      digits.find_first_not_of(kDigits) != std::string::npos) {
    return std::nullopt;
  }
  text = trim(plain);
  return std::stoi(digits);
}

}  // namespace

TypedCard read_typed_card(const std::string& text) {
  TypedCard card{.name = text};
  if (find_card(text)) return card;
  card.count = take_count(card.name);
  const std::string_view bare =
      trim({card.name.data(), std::min(card.name.find_first_of("([#"), card.name.size())});
  if (!find_card(card.name) && find_card(bare)) card.name = std::string(bare);
  return card;
}

}  // namespace ecocompute
