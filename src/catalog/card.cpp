#include "catalog/card.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/csv/csv_table.hpp"
#include "base/text.hpp"
#include "embedded/card_table.hpp"

namespace ecocompute {
namespace {

/// A name without the makers' words, and with the parts that may come in any order set aside.
struct CardName {
  std::string model;
  bool laptop = false;
  /// "pcie", "sxm" or "nvl".
  std::string form;
  std::optional<double> memory_gb;
};

bool is_filler(std::string_view word) {
  static const std::vector<std::string> fillers = split(
      "nvidia geforce tesla rtx gtx rx gpu generation edition workstation blackwell with design "
      "amd "
      "radeon instinct tensor core lhr oam graphics card",
      ' ');
  return word.starts_with("hbm") || std::ranges::find(fillers, word) != fillers.end();
}

std::vector<std::string> split_card_name(std::string_view name) {
  std::string text = replace_all(lower(name), "\u00a0", " ");
  text = replace_all(replace_all(std::move(text), "max-q", "laptop"), " gb ", "gb ");
  if (text.ends_with(" gb")) text.erase(text.size() - 3, 1);
  for (char& c : text) {
    if (contains("-_(),/", std::string_view(&c, 1))) c = ' ';
  }
  return split(text, ' ');
}

CardName parse_name(std::string_view name) {
  CardName parsed;
  for (std::string_view word : split_card_name(name)) {
    if (is_filler(word)) continue;
    if (word.starts_with("rtx") || word.starts_with("gtx")) word.remove_prefix(3);
    if (word.starts_with("rx")) word.remove_prefix(2);
    const auto memory =
        word.ends_with("gb") ? parse_number(word.substr(0, word.size() - 2)) : std::nullopt;
    if (memory) {
      parsed.memory_gb = memory;
    } else if (word == "laptop" || word == "mobile" || word == "notebook") {
      parsed.laptop = true;
    } else if (word.starts_with("sxm") || word == "pcie" || word == "nvl") {
      parsed.form = word.starts_with("sxm") ? "sxm" : word;
    } else {
      parsed.model += word;
    }
  }
  return parsed;
}

struct CardTable {
  std::vector<Card> cards;
  /// Each name and alias, with its card's index.
  std::vector<std::pair<CardName, std::size_t>> names;
};

CardTable read_table() {
  using enum CsvColumn::Kind;
  const CsvTable csv(embedded::card_table(), "cards.csv",
                     {{"name", text, true},
                      {"arch", text, true},
                      {"memory_gb", number},
                      {"bandwidth_gb_s", number},
                      {"power_w", number},
                      {"memory_kind"},
                      {"chip"},
                      {"tflops", number},
                      {"integer_tops", number},
                      {"aliases"}});
  CardTable table;
  for (const CsvTable::Row& row : csv.rows()) {
    const std::string name = row.text("name").value_or("");
    for (const auto& alias : split(name + ";" + row.text("aliases").value_or(""), ';')) {
      CardName parsed = parse_name(alias);
      if (!parsed.memory_gb) parsed.memory_gb = row.number("memory_gb");
      table.names.emplace_back(std::move(parsed), table.cards.size());
    }
    table.cards.push_back({.name = name,
                           .id = name,
                           .arch = row.text("arch").value_or(""),
                           .chip = row.text("chip").value_or(name),
                           .memory_kind = row.text("memory_kind").value_or(""),
                           .memory_gb = row.number("memory_gb"),
                           .bandwidth_gb_s = row.number("bandwidth_gb_s"),
                           .rated_watts = row.number("power_w"),
                           .tflops = row.number("tflops"),
                           .integer_tops = row.number("integer_tops")});
  }
  return table;
}

const CardTable& table() {
  static const CardTable instance = read_table();
  return instance;
}

bool means(const CardName& typed, const CardName& known) {
  return typed.model == known.model && typed.laptop == known.laptop &&
         (typed.form.empty() || known.form.empty() || typed.form == known.form) &&
         (!typed.memory_gb || typed.memory_gb == known.memory_gb);
}

/// The kind of memory that all cards of an architecture have, or empty if they differ.
std::string common_memory_kind(std::string_view arch) {
  std::string kind;
  for (const Card& card : known_cards()) {
    if (card.arch != arch) continue;
    if (!kind.empty() && kind != card.memory_kind) return {};
    kind = card.memory_kind;
  }
  return kind;
}

constexpr std::string_view kDigits = "0123456789";

/// Takes "2x", "2 x", "x2" or "(x2)" from either end of `text`. "MI300X" has too many digits.
std::optional<int> take_card_count(std::string& text) {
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

std::span<const Card> known_cards() { return table().cards; }

std::vector<std::string> known_architectures() {
  std::vector<std::string> names;
  for (const Card& card : known_cards()) {
    if (names.empty() || names.back() != card.arch) names.push_back(card.arch);
  }
  return names;
}

bool is_amd_architecture(std::string_view arch) { return arch == "cdna" || arch == "rdna"; }

bool is_nvidia_architecture(std::string_view arch) {
  return !is_amd_architecture(arch) &&
         std::ranges::find(known_cards(), arch, &Card::arch) != known_cards().end();
}

std::optional<Card> find_card(std::string_view name) {
  const CardName typed = parse_name(name);
  const Card* first = nullptr;
  for (const auto& [known, index] : table().names) {
    if (!means(typed, known)) continue;
    if (typed.form.empty() || typed.form == known.form) return table().cards[index];
    if (first == nullptr) first = &table().cards[index];
  }
  return first == nullptr ? std::nullopt : std::optional(*first);
}

Card card_named(std::string_view name, std::string_view arch) {
  if (auto card = find_card(name)) return *card;
  const CardName parsed = parse_name(name);
  Card card{.name = std::string(name),
            .arch = lower(arch),
            .memory_kind = common_memory_kind(lower(arch))};
  if (!name.empty()) {
    card.id = fmt::format("{}/{}/{}/{}", parsed.model, parsed.laptop, parsed.form,
                          parsed.memory_gb.value_or(0));
  }
  card.chip = card.id;
  return card;
}

const Card* typical_card(std::string_view arch) {
  static const std::map<std::string_view, std::string_view> typical{
      {"pascal", "P40"},         {"volta", "V100S"},  {"turing", "T4"},
      {"ampere", "A800"},        {"ada", "RTX 4090"}, {"hopper", "H100 SXM"},
      {"blackwell", "RTX 5090"}, {"cdna", "MI300X"},  {"rdna", "RX 7900 XTX"}};
  const auto found = typical.find(arch);
  if (found == typical.end()) return nullptr;
  return &*std::ranges::find(known_cards(), found->second, &Card::name);
}

std::vector<std::string> similar_cards(std::string_view name) {
  constexpr std::size_t most = 5;
  const std::string typed = parse_name(name).model;
  std::vector<std::string> models;
  for (const auto& [known, index] : table().names) models.push_back(known.model);
  const auto closest = closest_match(typed, models);

  std::vector<std::string> similar;
  const auto add_where = [&](const auto& resembles) {
    for (const auto& [known, index] : table().names) {
      const std::string& found = table().cards[index].name;
      if (similar.size() < most && resembles(known.model) &&
          std::ranges::find(similar, found) == similar.end()) {
        similar.push_back(found);
      }
    }
  };
  add_where([&](const std::string& model) { return std::ranges::is_permutation(model, typed); });
  add_where([&](const std::string& model) { return model == closest; });
  add_where([&](const std::string& model) {
    return std::min(typed.size(), model.size()) >= 3 &&
           (contains(model, typed) || contains(typed, model));
  });
  add_where([&](const std::string& model) {
    return typed.size() >= 4 && model.starts_with(typed.substr(0, 3));
  });
  return similar;
}

TypedCard read_typed_card(const std::string& text) {
  TypedCard card{.name = text};
  if (find_card(text)) return card;
  card.count = take_card_count(card.name);
  const std::string_view bare =
      trim({card.name.data(), std::min(card.name.find_first_of("([#"), card.name.size())});
  if (!find_card(card.name) && find_card(bare)) card.name = std::string(bare);
  return card;
}

}  // namespace ecocompute
