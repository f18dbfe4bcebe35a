// Reads the cards from a question in words.
#include <algorithm>
#include <map>

#include "advice/words/names.hpp"
#include "base/text.hpp"
#include "catalog/card_name.hpp"
#include "catalog/typed_card.hpp"

namespace ecocompute {
namespace {

/// "2 x NVIDIA RTX PRO 6000 Blackwell Workstation Edition" has about the most.
constexpr std::size_t kMostWordsInCard = 10;

/// The maker whose brand the word is, with nothing else in it.
Vendor maker_alone_in(const std::string& word) {
  const CardName parsed = parse_card_name(word);
  return parsed.model.empty() ? parsed.maker : Vendor::unknown;
}

bool is_card_run(const QuestionWords& words, std::size_t first, std::size_t count) {
  const std::string run = words.run(first, count);
  // The article does not make "a 6000 Ada" an A6000, and "with" may only join a name to its size.
  if (run.empty() || (words[first] == "a" && !words.is(first + 1, {"pair", "couple"})) ||
      words[first] == "with" || words[first + count - 1] == "with")
    return false;
  const TypedCard typed = read_typed_card(run);
  const auto card = find_typed_card(typed);
  // The "580" of "GTX 580" is not AMD's.
  const Vendor maker = maker_alone_in(words[first - 1]);
  return card && (maker == Vendor::unknown || maker == card->vendor());
}

/// A brand and a number are a card even if the table lacks it, and must be refused as one.
void take_unknown_cards(QuestionWords& words, std::map<std::size_t, std::string>& cards) {
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (maker_alone_in(words[at]) != Vendor::unknown && words.is_numeric(at + 1) &&
        !parse_card_name(words[at + 1]).model.empty()) {
      cards[at] = words.take(at, 2);
    } else if (const CardName name = parse_card_name(words[at]);
               name.maker != Vendor::unknown && !name.model.empty()) {
      cards[at] = words.take(at);
    }
  }
}

std::string take_architecture(QuestionWords& words) {
  const std::vector<std::string> known = known_architectures();
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (std::ranges::count(known, words[at]) > 0) return lower(words.take(at));
    // Cards that the table lacks, by NVIDIA's numbering.
    const std::string number = replace_all(words[at], "rtx", "");
    if (number.size() != 4 || !parse_number(number) || number[3] != '0') continue;
    if (!number.starts_with("40") && !number.starts_with("50")) continue;
    words.take(at);
    return number.starts_with("40") ? "ada" : "blackwell";
  }
  return {};
}

}  // namespace

void take_cards(QuestionWords& words, SettingTexts& found) {
  std::map<std::size_t, std::string> cards;
  // The longest first, so that "4070 ti" is not taken for a 4070.
  for (std::size_t count = std::min(kMostWordsInCard, words.size()); count >= 1; --count) {
    for (std::size_t first = 0; first + count <= words.size(); ++first) {
      if (is_card_run(words, first, count)) cards[first] = words.take(first, count);
    }
  }
  if (std::string arch = cards.empty() ? take_architecture(words) : ""; !arch.empty()) {
    found["arch"] = {std::move(arch)};
    return;
  }
  take_unknown_cards(words, cards);
  for (auto& [first, card] : cards) found["gpu"].push_back(std::move(card));
}

}  // namespace ecocompute
