#include "catalog/typed_card.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"

namespace ecocompute {
namespace {

/// Takes "2x", "2 x", "dual", "two" or "a pair of" from the start of `text`.
std::optional<int> take_leading_count(std::string& text) {
  const std::string lowered = lower(text);
  for (const std::string_view pair : {"a pair of ", "pair of ", "a couple of "}) {
    if (!lowered.starts_with(pair)) continue;
    text.erase(0, pair.size());
    return 2;
  }
  const std::size_t digits = std::min(lowered.find_first_not_of("0123456789"), lowered.size());
  const std::size_t end = digits > 0 ? digits : std::min(lowered.find_first_of(" -"), text.size());
  const auto count = count_of_cards(lowered.substr(0, end));
  const std::size_t next = lowered.find_first_not_of(" -", end);
  if (!count || next == std::string::npos) return std::nullopt;
  const bool has_times = lowered[next] == 'x';
  if (!has_times && next == end) return std::nullopt;
  const std::string rest(trim(std::string_view(text).substr(next + (has_times ? 1 : 0))));
  // A bare number counts only a known card: "24 GB" is no count.
  if (!has_times && digits > 0 && !find_typed_card({rest, count})) return std::nullopt;
  text = rest;
  return count;
}

/// Takes "x2", "x 2", "(x2)", "2x" or ":2" from the end of `text`. "MI300X" has too many digits.
std::optional<int> take_trailing_count(std::string& text) {
  std::string lowered = lower(text);
  if (lowered.ends_with(')')) lowered.pop_back();
  const bool times_last = lowered.ends_with('x');
  if (times_last) lowered.pop_back();
  const std::size_t digits = lowered.find_last_not_of("0123456789");
  if (digits == std::string::npos) return std::nullopt;
  const auto count = count_of_cards(lowered.substr(digits + 1));
  std::size_t mark = times_last ? digits : lowered.find_last_not_of(' ', digits);
  if (!count || mark == std::string::npos ||
      !contains(times_last ? " (" : "x:", lowered.substr(mark, 1)) || mark == 0)
    return std::nullopt;
  mark = lowered.find_last_not_of(" (", mark - 1);
  const std::string rest = text.substr(0, mark + 1);
  // The x that ends a word may be that word's own, as in "RX 64".
  const bool is_apart = contains(" (", lowered.substr(mark + 1, 1));
  if (!is_apart && !find_typed_card({rest, count})) return std::nullopt;
  text = rest;
  return count;
}

/// The makers of boards and their ranges, and other words that sellers and clouds add to a name.
bool is_sellers_word(std::string_view word) {
  return is_one_of(
      word, {"asrock",  "asus",     "evga",     "gainward",   "gigabyte",  "inno3d", "msi",
             "palit",   "pny",      "sapphire", "powercolor", "xfx",       "zotac",  "aorus",
             "fe",      "founders", "ftw3",     "gaming",     "oc",        "rog",    "tuf",
             "strix",   "suprim",   "ventus",   "colab",      "windforce", "mega",   "lovelace",
             "desktop", "used",     "gddr6",    "gddr6x",     "gddr7",     "mbp",    "mba"});
}

/// Without a seller's words, and in the order of the table's names.
std::string in_usual_order(std::string_view name) {
  std::vector<std::string> words = split(replace_all(lower(name), "-", " "), ' ');
  std::erase_if(words, is_sellers_word);
  const auto place = [](const std::string& word) {
    if (is_one_of(word, {"ada", "super"})) return 2;
    return is_one_of(word, {"pro", "quadro"}) ? 0 : 1;
  };
  std::ranges::stable_sort(words, {}, place);
  return fmt::to_string(fmt::join(words, " "));
}

/// The name with `ending` in place of the "s" that ends a word with a number, or a "Ti".
std::optional<Card> find_with_s_as(const std::string& name, const char* ending) {
  std::vector<std::string> words = split(lower(name), ' ');
  const auto with_s = std::ranges::find_if(words, [](const std::string& word) {
    return word.ends_with('s') && (word.find_first_of("0123456789") != std::string::npos ||
                                   is_one_of(word, {"s", "tis", "xts", "xtxs", "supers"}));
  });
  if (with_s == words.end()) return std::nullopt;
  with_s->resize(with_s->size() - (with_s->ends_with("'s") ? 2 : 1));
  *with_s += ending;
  return find_card_at_any_size(fmt::to_string(fmt::join(words, " ")));
}

}  // namespace

std::optional<int> count_of_cards(std::string_view word) {
  constexpr auto counts = std::to_array<std::pair<std::string_view, int>>({{"one", 1},
                                                                           {"single", 1},
                                                                           {"two", 2},
                                                                           {"dual", 2},
                                                                           {"twin", 2},
                                                                           {"double", 2},
                                                                           {"three", 3},
                                                                           {"triple", 3},
                                                                           {"four", 4},
                                                                           {"quad", 4},
                                                                           {"five", 5},
                                                                           {"six", 6},
                                                                           {"seven", 7},
                                                                           {"eight", 8}});
  for (const auto& [name, count] : counts) {
    if (word == name) return count;
  }
  const bool is_count = !word.empty() && word.size() <= 2 && word[0] != '0' &&
                        word.find_first_not_of("0123456789") == std::string_view::npos;
  return is_count ? std::optional(std::stoi(std::string(word))) : std::nullopt;
}

TypedCard read_typed_card(const std::string& text) {
  if (find_card(text)) return {text};
  std::string plain(trim(replace_all(replace_all(text, "\u00d7", "x"), "*", "x")));
  // `nvidia-smi -L` numbers the cards.
  if (const auto colon = plain.find(": "); plain.starts_with("GPU ") && colon < 8)
    plain.erase(0, colon + 2);
  std::optional<int> count = take_leading_count(plain);
  if (!count) count = take_trailing_count(plain);
  const std::string bare(trim(plain.substr(0, plain.find_first_of("([#"))));
  if (!find_card_at_any_size(plain) && find_card(bare)) return {bare, count};
  return {count ? plain : text, count};
}

std::optional<Card> find_typed_card(const TypedCard& typed) {
  if (auto card = find_card_at_any_size(typed.name)) return card;
  if (ends_in_bare_size(typed.name)) return find_card(typed.name + "GB");
  const std::string name = in_usual_order(typed.name);
  if (auto card = find_card_at_any_size(name)) return card;
  // Some chips, such as the RTX 4050, are made only for laptops.
  if (auto card = find_card_at_any_size(name + " laptop")) return card;
  const auto as_plural = find_with_s_as(name, "");
  const auto as_super = find_with_s_as(name, " super");
  return as_super && (typed.count.value_or(1) == 1 || !as_plural) ? as_super : as_plural;
}

bool ends_in_bare_size(const std::string& name) {
  const std::size_t space = name.find_last_not_of("0123456789");
  return space != std::string::npos && space + 1 < name.size() && name[space] == ' ' &&
         !find_card(name) && find_card(name + "GB");
}

bool is_sold_size(const Card& card) {
  return std::ranges::count(sizes_sold(card), card.memory_gb) > 0;
}

std::optional<Card> share_of_total_memory(const Card& card, std::optional<int> count) {
  if (!count || !card.memory_gb || is_sold_size(card)) return std::nullopt;
  Card each = with_memory(card, *card.memory_gb / *count);
  return is_sold_size(each) ? std::optional(std::move(each)) : std::nullopt;
}

bool may_be_plural_or_super(const TypedCard& typed) {
  return !find_card_at_any_size(typed.name) && find_with_s_as(typed.name, "") &&
         find_with_s_as(typed.name, " super");
}

}  // namespace ecocompute
