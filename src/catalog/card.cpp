#include "catalog/card.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/text.hpp"
#include "catalog/card_name.hpp"
#include "embedded/card_table.hpp"

namespace ecocompute {
namespace {

bool nvidia_has_fp8(std::string_view arch) {
  return is_one_of(arch, {"ada", "hopper", "blackwell"});
}

/// A name or an alias in the table.
struct KnownName {
  CardName name;
  std::size_t card = 0;
};

struct CardTable {
  std::vector<Card> cards;
  /// The sizes that each card is sold with besides its `memory_gb`, separated by semicolons.
  std::vector<std::string_view> other_sizes;
  std::vector<KnownName> names;

  std::vector<double> sizes(std::size_t card) const {
    std::vector<double> all{cards[card].memory_gb.value()};
    for (const std::string& size : split(other_sizes[card], ';'))
      all.push_back(parse_number(size).value());
    return all;
  }
};

/// Every answer reads this table, so its cells are taken by their places and are not checked. A
/// test holds the file to these columns.
void add_card_row(CardTable& table, std::string_view line) {
  const auto text = [&] { return take_until(line, ','); };
  const auto number = [&] { return parse_number(text()); };
  Card card{.name = std::string(text())};
  card.id = card.name;
  card.arch = text();
  card.memory_gb = number();
  card.bandwidth_gb_s = number();
  card.rated_watts = number();
  card.memory_kind = text();
  card.chip = text();
  if (card.chip.empty()) card.chip = card.name;
  card.tflops = number();
  card.integer_tops = number();
  table.other_sizes.push_back(text());
  card.lowest_limit_w = number();
  const std::string_view traits = text();

  const CardName name = parse_card_name(card.name);
  card.watts_cover_package = contains(traits, "package");
  card.power_limit_is_settable =
      !name.laptop && !contains(traits, "laptop") && !card.has_unified_memory();
  card.has_fp8 = contains(traits, "fp8") || nvidia_has_fp8(card.arch);
  card.is_for_datacenters = contains(traits, "datacenter");
  table.names.push_back({name, table.cards.size()});
  while (!line.empty())
    table.names.push_back({parse_card_name(take_until(line, ';')), table.cards.size()});
  table.cards.push_back(std::move(card));
}

CardTable read_table() {
  std::string_view text = embedded::card_table();
  take_until(text, '\n');
  CardTable table;
  const auto rows = static_cast<std::size_t>(std::ranges::count(text, '\n'));
  table.cards.reserve(rows);
  table.names.reserve(2 * rows);
  while (!text.empty()) add_card_row(table, take_until(text, '\n'));
  return table;
}

const CardTable& table() {
  static const CardTable instance = read_table();
  return instance;
}

/// Whether the two names differ at most in their memory and their cores.
bool is_same_model(const CardName& typed, const KnownName& known) {
  const CardName& name = known.name;
  return typed.model == name.model && typed.laptop == name.laptop &&
         (typed.form.empty() || name.form.empty() || typed.form == name.form) &&
         (typed.maker == Vendor::unknown || typed.maker == table().cards[known.card].vendor());
}

bool is_sold_with(const KnownName& known, double memory_gb) {
  // A driver's name for a card may give another figure than its VRAM, as "GH200 480GB" does.
  if (known.name.memory_gb == memory_gb) return true;
  return std::ranges::count(table().sizes(known.card), memory_gb) > 0;
}

std::optional<Card> find_parsed_card(const CardName& typed) {
  const KnownName* best = nullptr;
  std::tuple<bool, bool, bool> best_match;
  std::size_t sizes = 0;
  for (const KnownName& known : table().names) {
    if (!is_same_model(typed, known) || (typed.memory_gb && !is_sold_with(known, *typed.memory_gb)))
      continue;
    const bool has_cores = (typed.cores & known.name.cores).any();
    const bool has_size = typed.memory_gb && typed.memory_gb == known.name.memory_gb;
    const std::tuple match{typed.form.empty() || typed.form == known.name.form, has_cores,
                           has_size};
    if (best == nullptr || match > best_match) {
      std::tie(best, best_match) = std::pair(&known, match);
      sizes = table().other_sizes[known.card].empty() ? 1 : 2;
    } else if (match == best_match &&
               table().cards[known.card].memory_gb != table().cards[best->card].memory_gb) {
      ++sizes;
    }
  }
  if (best == nullptr) return std::nullopt;
  Card card = table().cards[best->card];
  if (typed.memory_gb && typed.memory_gb != best->name.memory_gb) card.memory_gb = typed.memory_gb;
  card.memory_is_assumed = !typed.memory_gb && sizes > 1;
  return card;
}

/// The kind of memory that all cards of an architecture have, or empty if they differ. A card that
/// the table lacks is hardly one of the few chips with unified memory.
std::string common_memory_kind(std::string_view arch) {
  if (vendor_of(arch) == Vendor::apple) return "lpddr";
  std::string kind;
  for (const Card& card : known_cards()) {
    if (card.arch != arch || card.has_unified_memory()) continue;
    if (!kind.empty() && kind != card.memory_kind) return {};
    kind = card.memory_kind;
  }
  return kind;
}

/// Metal's recommendedMaxWorkingSetSize under macOS 26, from owners' logs of llama.cpp.
double macos_gpu_share(double memory_gb) {
  constexpr auto shares = std::to_array<std::pair<double, double>>(
      {{512, 0.906}, {256, 0.87}, {128, 0.84}, {64, 0.81}, {32, 0.78}});
  for (const auto& [from_gb, share] : shares) {
    if (memory_gb >= from_gb) return share;
  }
  return 0.74;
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

Vendor vendor_of(std::string_view arch) {
  if (is_one_of(arch, {"blackwell", "hopper", "ada", "ampere", "turing", "volta", "pascal"}))
    return Vendor::nvidia;
  if (is_one_of(arch, {"cdna", "rdna", "gcn"})) return Vendor::amd;
  if (is_one_of(arch, {"battlemage", "alchemist"})) return Vendor::intel;
  return arch == "apple" ? Vendor::apple : Vendor::unknown;
}

Vendor Card::vendor() const { return vendor_of(arch); }

double Card::gpu_memory_share() const {
  if (!has_unified_memory() || !memory_gb) return 1;
  if (vendor() == Vendor::apple) return macos_gpu_share(*memory_gb);
  // AMD's driver gives the GPU up to 96 of 128 GB, and Windows gives Intel's half.
  if (vendor() == Vendor::amd) return 0.75;
  if (vendor() == Vendor::intel) return 0.5;
  // CUDA may take all that Linux leaves, which is 122 of a DGX Spark's 128 GB.
  constexpr double linux_gb = 1.5;
  return std::clamp(1 - (linux_gb / *memory_gb), 0.5, 0.95);
}

std::optional<Card> find_card(std::string_view name) {
  return find_parsed_card(parse_card_name(name));
}

Card card_named(std::string_view name, std::string_view arch) {
  // A processor may share its name with the GPU in its package.
  if (auto card = arch == "cpu" ? std::nullopt : find_card(name)) return *card;
  const CardName parsed = parse_card_name(name);
  Card card{.name = std::string(name),
            .arch = lower(arch),
            .memory_kind = common_memory_kind(lower(arch))};
  if (!name.empty()) {
    card.id = fmt::format("{}/{}/{}/{}", parsed.model, parsed.laptop, parsed.form,
                          parsed.memory_gb.value_or(0));
  }
  card.chip = card.id;
  card.watts_cover_package = card.has_unified_memory();
  card.power_limit_is_settable = !parsed.laptop && !card.has_unified_memory();
  card.has_fp8 = nvidia_has_fp8(card.arch);
  return card;
}

Card with_memory(Card card, double memory_gb) {
  if (card.memory_gb != memory_gb && !card.name.empty()) {
    CardName name = parse_card_name(card.name);
    name.memory_gb = memory_gb;
    card = find_parsed_card(name).value_or(card);
  }
  card.memory_gb = memory_gb;
  card.memory_is_assumed = false;
  return card;
}

Card with_bandwidth(Card card, double bandwidth_gb_s) {
  constexpr double same_within = 0.02;
  if (card.name.empty()) {
    card.name = "unlisted device";
    card.id = card.chip = card.name;
  }
  if (card.bandwidth_gb_s && std::abs((bandwidth_gb_s / *card.bandwidth_gb_s) - 1) > same_within)
    card.id += fmt::format(" at {:g} GB/s", bandwidth_gb_s);
  card.bandwidth_gb_s = bandwidth_gb_s;
  return card;
}

std::vector<double> sizes_sold(const Card& card) {
  const CardName name = parse_card_name(card.name);
  std::set<double> sizes;
  for (const KnownName& known : table().names) {
    if (!is_same_model(name, known)) continue;
    for (const double size : table().sizes(known.card)) sizes.insert(size);
  }
  return {sizes.begin(), sizes.end()};
}

const Card* typical_card(std::string_view arch) {
  static const std::map<std::string_view, std::string_view> typical{{"pascal", "P40"},
                                                                    {"volta", "V100S"},
                                                                    {"turing", "T4"},
                                                                    {"ampere", "A800"},
                                                                    {"ada", "RTX 4090"},
                                                                    {"hopper", "H100 SXM"},
                                                                    {"blackwell", "RTX 5090"},
                                                                    {"cdna", "MI300X"},
                                                                    {"rdna", "RX 7900 XTX"},
                                                                    {"gcn", "MI50"},
                                                                    {"apple", "M4 Pro"},
                                                                    {"battlemage", "Arc B580"},
                                                                    {"alchemist", "Arc A770 16GB"}};
  const auto found = typical.find(arch);
  if (found == typical.end()) return nullptr;
  return &*std::ranges::find(known_cards(), found->second, &Card::name);
}

std::vector<std::string> similar_cards(std::string_view name) {
  constexpr std::size_t most = 5;
  const CardName parsed = parse_card_name(name);
  const std::string& typed = parsed.model;
  Vendor maker = parsed.maker;
  const auto is_of_maker = [&](std::size_t card) {
    return maker == Vendor::unknown || table().cards[card].vendor() == maker;
  };
  std::vector<std::string> models;
  for (const auto& [known, index] : table().names) {
    if (is_of_maker(index)) models.push_back(known.model);
  }
  const auto closest = typed.empty() ? std::nullopt : closest_match(typed, models);

  std::vector<std::string> similar;
  const auto add_where = [&](const auto& resembles) {
    for (const KnownName& known : table().names) {
      const Card& found = table().cards[known.card];
      if (similar.size() < most && is_of_maker(known.card) && resembles(known.name.model) &&
          std::ranges::count(similar, found.name) == 0) {
        similar.push_back(found.name);
        maker = found.vendor();
      }
    }
  };
  // A name that several cards share, such as "7900" or "RTX 6000", is no misspelling.
  add_where([&](const std::string& model) { return typed.size() >= 3 && contains(model, typed); });
  if (!similar.empty()) return similar;
  add_where([&](const std::string& model) { return std::ranges::is_permutation(model, typed); });
  add_where([&](const std::string& model) { return model == closest; });
  add_where([&](const std::string& model) { return model.size() >= 3 && contains(typed, model); });
  add_where([&](const std::string& model) {
    return typed.size() >= 4 && model.starts_with(typed.substr(0, 3));
  });
  return similar;
}

std::optional<Card> find_card_at_any_size(std::string_view name) {
  // A processor's name ends in that of its GPU: "Ryzen AI Max+ 395 w/ Radeon 8060S".
  if (const std::size_t with = lower(name).find(" w/ "); with != std::string::npos)
    name.remove_prefix(with + 4);
  CardName typed = parse_card_name(name);
  if (auto card = find_parsed_card(typed)) return card;
  // An "RTX 3060 6GB" is the laptop's chip, which is slower, since no card has that size.
  CardName in_laptop = typed;
  in_laptop.laptop = true;
  if (auto card = typed.memory_gb ? find_parsed_card(in_laptop) : std::nullopt) return card;
  const auto memory_gb = std::exchange(typed.memory_gb, std::nullopt);
  const auto card = find_parsed_card(typed);
  if (!card || memory_gb <= 0.0) return std::nullopt;
  return with_memory(*card, *memory_gb);
}

}  // namespace ecocompute
