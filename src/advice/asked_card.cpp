#include "advice/asked_card.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/setting_error.hpp"
#include "base/text.hpp"
#include "catalog/card_name.hpp"
#include "catalog/format_words.hpp"
#include "catalog/typed_card.hpp"

namespace ecocompute {
namespace {

std::string architecture_from(const std::string& typed, const Advisor& advisor) {
  std::string arch = lower(typed);
  if (arch == "ada lovelace" || arch == "lovelace") return "ada";
  const std::vector<std::string> known = known_architectures();
  if (arch.empty() || std::ranges::find(known, arch) != known.end() ||
      in_evidence(advisor, &Conditions::gpu_arch, arch)) {
    return arch;
  }
  const auto likely = closest_match(arch, known);
  throw usage_error(fmt::format("unknown architecture '{}'", typed),
                    fmt::format("{}Known: {}.", likely ? "Did you mean " + *likely + "? " : "",
                                fmt::join(known, ", ")));
}

/// The card as the settings for its memory and its bandwidth describe it.
Card as_described(Card card, const QuestionRequest& request) {
  // The RAM of a Mac is its GPU's memory.
  const bool ram_is_memory = request.ram_gb && card.has_unified_memory() &&
                             card.memory_is_assumed &&
                             std::ranges::count(sizes_sold(card), *request.ram_gb) > 0;
  if (request.memory_gb || ram_is_memory)
    card = with_memory(std::move(card), request.memory_gb ? *request.memory_gb : *request.ram_gb);
  if (request.bandwidth_gb_s) card = with_bandwidth(std::move(card), *request.bandwidth_gb_s);
  return card;
}

[[noreturn]] void refuse_unknown_card(const std::string& name) {
  refuse_list("gpu", name, [](const std::string& piece) { return find_card(piece).has_value(); });
  if (const CardName parsed = parse_card_name(name);
      parsed.model.empty() && parsed.maker == Vendor::apple) {
    throw setting_error({"'{}' comes with several chips", name},
                        "Name yours with its memory, such as 'M4 Pro 48GB'.");
  }
  const std::vector<std::string> similar = similar_cards(name);
  throw setting_error(
      {"unknown card '{}'", name},
      {"{}To describe a card that is not in the table, add --memory-gb and --bandwidth-gb-s, or "
       "--arch ({}).",
       similar.empty() ? "" : fmt::format("Did you mean {}? ", joined_with_or(similar)),
       fmt::to_string(fmt::join(known_architectures(), ", "))});
}

/// The card with the memory that its name means, and a note wherever that could be misread.
Card with_size_read(const Card& card, const TypedCard& typed, Question& question) {
  if (const auto each = share_of_total_memory(card, typed.count)) {
    question.add_reading(fmt::format("{:g} GB is read as the total, so each card has {:g} GB.",
                                     *card.memory_gb, *each->memory_gb));
    return *each;
  }
  if (!is_sold_size(card)) {
    question.add_reading(fmt::format("This is for {:g} GB of VRAM, which no {} is sold with.",
                                     *card.memory_gb, card.chip));
  } else if (may_be_plural_or_super(typed) || ends_in_bare_size(typed.name)) {
    const bool names_size = !ends_in_bare_size(typed.name) || contains(card.name, "GB");
    question.add_reading(reading_note(
        typed.name, names_size ? "the " + card.name
                               : fmt::format("the {} with {:g} GB", card.name, *card.memory_gb)));
  }
  return card;
}

}  // namespace

void take_asked_card(Question& question, const QuestionRequest& request, const Advisor& advisor) {
  const TypedCard typed = read_typed_card(std::string(trim(request.gpu)));
  const std::string& name = typed.name;
  const std::string arch = architecture_from(std::string(trim(request.arch)), advisor);
  auto card = name.empty() ? std::nullopt : advisor.find_card(name);
  if (!card && !name.empty()) {
    card = find_typed_card(typed);
    if (card) card = with_size_read(*card, typed, question);
  }
  if (card && !arch.empty() && arch != card->arch && card->memory_gb) {
    throw setting_error({"the architecture of the {} is {}, not {}", card->name, card->arch, arch},
                        "Leave --arch out.");
  }
  if (!card && !name.empty() && arch.empty() && !request.bandwidth_gb_s) refuse_unknown_card(name);
  question.card = as_described(card ? *card : card_named(name, arch), request);
}

void take_local_card(Question& question, const QuestionRequest& request, const Advisor& advisor,
                     const LocalMachine& local) {
  const std::optional<Device> device = local.card ? local.card() : std::nullopt;
  if (!device) {
    throw setting_error(
        local.card ? "no GPU is named, and this machine has none" : "no GPU is named",
        "Name one with --gpu, such as --gpu 4090, or an architecture with --arch. For any other "
        "device, give --memory-gb and --bandwidth-gb-s. There are no predictions for a CPU, but "
        "`ecocompute measure` runs on one.");
  }
  Card card = advisor.find_card(device->name).value_or(card_named(device->name, device->arch));
  // Variants of one name differ in memory, and the driver knows which this is. Of a unified memory
  // it knows only a part.
  if (device->memory_bytes && !card.has_unified_memory()) {
    const double memory_gb = std::ceil(static_cast<double>(*device->memory_bytes) / (1U << 30U));
    card = with_memory(std::move(card), memory_gb);
  }
  // A laptop's maker sets its power, anywhere in a wide range.
  if (device->power_limit_floats && device->max_power_limit_w) {
    card.rated_watts = device->max_power_limit_w;
  } else if (device->power_limit_w > 0 && device->power_limit_w != card.rated_watts) {
    question.power_limit_w = device->power_limit_w;
  }
  question.card = as_described(std::move(card), request);
}

double checked_power_limit(double watts, const Card& card) {
  if (card.vendor() == Vendor::apple)
    throw setting_error("a Mac has no power limit to set", "Leave --power-limit out.");
  const auto& rated = card.rated_watts;
  const NumberRange range{rated ? std::ceil(*rated / 5) : 5,
                          rated ? std::floor(*rated * 1.5) : 5000};
  return read_number("power-limit", fmt::to_string(watts), range);
}

}  // namespace ecocompute
