// Reads the cards from a question in words.
#include <fmt/format.h>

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

/// The names of cards by where they begin.
using CardsInWords = std::map<std::size_t, std::string>;

/// The maker whose brand the word is, with nothing else in it.
Vendor maker_alone_in(const std::string& word) {
  const CardName parsed = parse_card_name(word);
  return parsed.model.empty() ? parsed.maker : Vendor::unknown;
}

/// Whether the size in the name is hardly that of the card's VRAM, as in "3090 64GB", where it is
/// the computer's RAM. A card that was refitted has twice the memory that it is sold with.
bool has_size_of_ram(const Card& card, const TypedCard& typed) {
  const std::vector<double> sold = sizes_sold(card);
  return !card.has_unified_memory() && card.memory_gb > sold.back() &&
         card.memory_gb != 2 * sold.back() && !share_of_total_memory(card, typed.count);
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
  if (!card || (maker != Vendor::unknown && maker != card->vendor())) return false;
  // The 40 of "A100 40 tok/s" is no size.
  const std::string& next = words[first + count];
  if (ends_in_bare_size(typed.name) && !next.empty() &&
      !is_one_of(next, {"and", "at", "for", "in", "or", "running", "using", "vs", "with"}))
    return false;
  return contains(lower(run), "vram") || !has_size_of_ram(*card, typed);
}

/// Takes the name with a word that would make it another card's, so that an "M4 Ultra" is refused
/// and not answered for an M4.
std::string take_card_run(QuestionWords& words, std::size_t first, std::size_t count) {
  const bool goes_on = words.is(first + count, {"ti", "super", "ultra", "xt", "xtx", "gre"});
  return words.take(first, goes_on ? count + 1 : count);
}

/// Adds a size that stands apart to the card's name, if it is called VRAM or the card has it. Any
/// other may be that of a file.
void take_distant_size(QuestionWords& words, std::string& name) {
  const TypedCard typed = read_typed_card(name);
  const auto card = find_typed_card(typed);
  if (!card || parse_card_name(typed.name).memory_gb) return;
  for (std::size_t first = 0; first < words.size(); ++first) {
    const std::size_t count = parse_number(words[first]) ? 2 : 1;
    const CardName size = parse_card_name(words.run(first, count));
    if (!words.is_numeric(first) || !size.memory_gb || !size.model.empty()) continue;
    const Card sized = with_memory(*card, *size.memory_gb);
    const std::size_t next = first + count + (words[first + count] == "of" ? 1 : 0);
    if (words[next] != "vram" && !is_sold_size(sized) && !share_of_total_memory(sized, typed.count))
      continue;
    words.take(first, count);
    name = fmt::format("{}{} {:g}GB", typed.count ? fmt::format("{}x ", *typed.count) : "",
                       typed.name, *size.memory_gb);
    return;
  }
}

/// A brand and a number are a card even if the table lacks it, and must be refused as one.
void take_unknown_cards(QuestionWords& words, CardsInWords& cards) {
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (maker_alone_in(words[at]) != Vendor::unknown && words.is_numeric(at + 1) &&
        !parse_card_name(words[at + 1]).model.empty()) {
      cards[at] = words.take(at, 2);
    } else if (const CardName name = parse_card_name(words[at]);
               (name.maker != Vendor::unknown && !name.model.empty()) ||
               is_mobile_chip(words, at)) {
      cards[at] = words.take(at);
    }
  }
}

std::string take_architecture(QuestionWords& words) {
  const std::vector<std::string> known = known_architectures();
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (std::ranges::count(known, words[at]) > 0) return lower(words.take(at));
  }
  return {};
}

}  // namespace

bool is_mobile_chip(const QuestionWords& words, std::size_t at) {
  const std::string& word = words[at];
  if (!word.ends_with("0m") || !parse_number(word.substr(0, word.size() - 1))) return false;
  // Nobody gives a model's size as thousands of millions. AMD's are from the 610M to the 890M.
  return word.size() == 5 || words.is(at - 1, {"radeon", "rx", "gtx"}) ||
         (word.size() == 4 && word[0] >= '6' && words.is(at - 1, {"on", "amd"}));
}

void take_cards(QuestionWords& words, SettingTexts& found) {
  CardsInWords cards;
  // The longest first, so that "4070 ti" is not taken for a 4070.
  for (std::size_t count = std::min(kMostWordsInCard, words.size()); count >= 1; --count) {
    for (std::size_t first = 0; first + count <= words.size(); ++first) {
      if (is_card_run(words, first, count)) cards[first] = take_card_run(words, first, count);
    }
  }
  if (std::string arch = cards.empty() ? take_architecture(words) : ""; !arch.empty()) {
    found["arch"] = {std::move(arch)};
    return;
  }
  take_unknown_cards(words, cards);
  if (cards.size() == 1) take_distant_size(words, cards.begin()->second);
  for (auto& [first, card] : cards) found["gpu"].push_back(std::move(card));
}

}  // namespace ecocompute
