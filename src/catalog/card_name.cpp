#include "catalog/card_name.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.hpp"

namespace ecocompute {
namespace {

using NameWords = std::vector<std::string_view>;

/// Makers, brands and the machines that a chip comes in.
constexpr auto kFillerWords = std::to_array<std::string_view>(
    {"amd",     "apple",      "blackwell", "card",       "chip",   "core",   "design",   "edition",
     "geforce", "generation", "gpu",       "graphics",   "gtx",    "imac",   "instinct", "intel",
     "jetson",  "lhr",        "mac",       "macbook",    "memory", "nvidia", "oam",      "r",
     "radeon",  "radv",       "ram",       "rtx",        "rx",     "tensor", "tesla",    "tm",
     "unified", "vram",       "with",      "workstation"});
static_assert(std::ranges::is_sorted(kFillerWords));

bool is_filler(std::string_view word) {
  return std::ranges::binary_search(kFillerWords, word) || word.starts_with("hbm");
}

std::optional<Vendor> maker_named(std::string_view word) {
  if (word.starts_with("rtx") || word.starts_with("gtx") ||
      is_one_of(word, {"nvidia", "geforce", "tesla", "jetson", "quadro", "titan"}))
    return Vendor::nvidia;
  if (word.starts_with("rx") || is_one_of(word, {"amd", "radeon", "instinct", "ryzen"}))
    return Vendor::amd;
  if (is_one_of(word, {"intel", "arc"})) return Vendor::intel;
  if (is_one_of(word, {"apple", "mac", "macbook", "imac"})) return Vendor::apple;
  return std::nullopt;
}

/// In lower case, with a space for each mark that only parts words.
std::string plain_card_name(std::string_view name) {
  std::string text = replace_all(replace_all(lower(name), "\u00a0", " "), "max-q", "laptop");
  for (char& c : text) {
    if (c == '-' || c == '_' || c == '(' || c == ')' || c == ',' || c == '/' || c == '+') c = ' ';
  }
  return text;
}

NameWords words_of_name(std::string_view text) {
  NameWords words;
  words.reserve(8);
  while (!text.empty()) {
    if (const std::string_view word = trim(take_until(text, ' ')); !word.empty())
      words.push_back(word);
  }
  return words;
}

/// Takes a number with a unit that starts at `words[at]`, such as "24GB", "24 GB", "40-core GPU",
/// "16-inch" or the "12P" of "12P+4E". Returns how many words that was, which may be none.
std::size_t take_quantity(const NameWords& words, std::size_t at, CardName& name) {
  const auto word = [&](std::size_t place) { return place < words.size() ? words[place] : ""; };
  const std::size_t digits = std::min(words[at].find_first_not_of("0123456789."), words[at].size());
  if (digits == 0 || digits > 4) return 0;
  const bool joined = digits < words[at].size();
  const std::string_view unit = joined ? words[at].substr(digits) : word(at + 1);
  const std::size_t taken = joined ? 1 : 2;
  if (unit.empty()) return 0;
  const double number = parse_number(words[at].substr(0, digits)).value_or(0);
  if (is_one_of(unit, {"g", "gb", "gib", "gig", "gigs"})) {
    name.memory_gb = number;
    return taken;
  }
  if (number >= static_cast<double>(name.cores.size())) return 0;
  if (is_one_of(unit, {"core", "cores", "gpu", "cpu"})) {
    name.cores.set(static_cast<std::size_t>(number));
    return taken + (word(at + taken) == "cpu" ? 1 : 0);
  }
  return is_one_of(unit, {"inch", "\"", "p", "e"}) ? taken : 0;
}

/// Whether the word is the second of a computer's name, as in "MacBook Pro" or "Mac mini".
bool ends_mac_name(const NameWords& words, std::size_t at) {
  return at > 0 && is_one_of(words[at - 1], {"mac", "macbook"}) &&
         is_one_of(words[at], {"pro", "air", "mini", "studio"});
}

}  // namespace

CardName parse_card_name(std::string_view name) {
  const std::string text = plain_card_name(name);
  const NameWords words = words_of_name(text);
  CardName parsed;
  for (std::size_t at = 0; at < words.size(); ++at) {
    std::string_view word = words[at];
    parsed.maker = maker_named(word).value_or(parsed.maker);
    if (const std::size_t taken = take_quantity(words, at, parsed); taken > 0) {
      at += taken - 1;
    } else if (is_one_of(word, {"laptop", "mobile", "notebook"})) {
      parsed.laptop = true;
    } else if (word.starts_with("sxm") || word == "pcie" || word == "nvl") {
      parsed.form = word.starts_with("sxm") ? "sxm" : word;
    } else if (!is_filler(word) && !ends_mac_name(words, at)) {
      if (word.starts_with("rtx") || word.starts_with("gtx")) word.remove_prefix(3);
      if (word.starts_with("rx")) word.remove_prefix(2);
      parsed.model += word;
    }
  }
  return parsed;
}

}  // namespace ecocompute
