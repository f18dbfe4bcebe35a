#include "sensor/nvml_cards.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

std::string architecture_name(unsigned value) {
  static const std::map<unsigned, const char*> names{
      {2, "kepler"},     {3, "maxwell"}, {4, "pascal"}, {5, "volta"},
      {6, "turing"},     {7, "ampere"},  {8, "ada"},    {9, "hopper"},
      {10, "blackwell"}, {11, "ampere"}, {13, "rubin"}};
  const auto found = names.find(value);
  return found == names.end() ? "unknown" : found->second;
}

std::optional<double> limit_watts(const NvmlDeviceCall<unsigned*>& call, nvmlDevice_t handle) {
  unsigned milliwatts = 0;
  if (call(handle, &milliwatts) != NVML_SUCCESS || milliwatts == 0) return std::nullopt;
  return milliwatts / 1e3;
}

void read_limits(const NvmlLibrary& nvml, nvmlDevice_t handle, Device& device) {
  device.power_limit_w = limit_in_force_w(nvml, handle);
  device.default_power_limit_w = limit_watts(nvml.default_limit, handle);
  unsigned least_mw = 0;
  unsigned most_mw = 0;
  if (nvml.limit_constraints(handle, &least_mw, &most_mw) == NVML_SUCCESS && most_mw > 0) {
    device.max_power_limit_w = most_mw / 1e3;
  }
  // Where the firmware owns the limit, the driver has one in force but none that was asked for.
  device.power_limit_floats = device.power_limit_w && (contains(device.name, "Laptop") ||
                                                       !limit_watts(nvml.management_limit, handle));
}

NvmlCard open_card(const NvmlLibrary& nvml, unsigned index) {
  NvmlCard card{.index = index};
  if (const nvmlReturn_t code = nvml.handle_by_index(index, &card.handle); code != NVML_SUCCESS) {
    card.inaccessible = nvml_message(code);
    return card;
  }
  Device& device = card.device;
  std::array<char, NVML_DEVICE_UUID_V2_BUFFER_SIZE + 1> uuid{};
  if (const nvmlReturn_t code = nvml.uuid(card.handle, uuid.data(), uuid.size() - 1);
      code != NVML_SUCCESS || uuid[0] == '\0') {
    card.inaccessible = "asking for its UUID: " + nvml_message(code);
    return card;
  }
  device.uuid = uuid.data();
  device.name = nvml_text(nvml.name, card.handle).value_or("unnamed NVIDIA card");
  if (unsigned value = 0; nvml.architecture(card.handle, &value) == NVML_SUCCESS) {
    device.arch = architecture_name(value);
  }
  if (nvmlMemory_t memory{}; nvml.memory(card.handle, &memory) == NVML_SUCCESS) {
    device.memory_bytes = static_cast<std::int64_t>(memory.total);
  }
  read_limits(nvml, card.handle, device);
  unsigned current = 0;
  unsigned pending = 0;
  card.mig = nvml.mig_mode(card.handle, &current, &pending) == NVML_SUCCESS &&
             current == NVML_DEVICE_MIG_ENABLE;
  return card;
}

Error mig_refusal(const std::string& what) {
  return measurement_failed(what + ", and a MIG slice has no energy reading of its own",
                            "Use a whole card with MIG off, or --sensor none for speed alone.");
}

/// By position in `cards`, or by a prefix that only one UUID has.
const NvmlCard* find_card(const std::vector<NvmlCard>& cards, const std::string& name) {
  if (upper(name).starts_with("MIG-")) throw mig_refusal(name + " is a MIG slice");
  if (std::ranges::all_of(name, [](char c) { return c >= '0' && c <= '9'; })) {
    const double position = parse_number(name).value_or(HUGE_VAL);
    return position < static_cast<double>(cards.size()) ? &cards[static_cast<std::size_t>(position)]
                                                        : nullptr;
  }
  const auto matches = [&](const NvmlCard& card) {
    return lower(card.device.uuid).starts_with(lower(name));
  };
  return std::ranges::count_if(cards, matches) == 1 ? &*std::ranges::find_if(cards, matches)
                                                    : nullptr;
}

std::string card_list(const std::vector<NvmlCard>& cards) {
  std::vector<std::string> lines;
  for (const NvmlCard& card : cards) {
    lines.push_back(
        fmt::format("{}: {}", card.index,
                    card.inaccessible.value_or(card.device.name + " " + card.device.uuid)));
  }
  return fmt::format("The cards are {}.", fmt::join(lines, "; "));
}

void require_meterable(const NvmlCard& card) {
  if (card.inaccessible) {
    throw measurement_failed(
        fmt::format("NVIDIA card {} cannot be read: {}", card.index, *card.inaccessible),
        "Check it with `nvidia-smi`, choose another with --device, or use --sensor none.");
  }
  if (card.mig) throw mig_refusal(card.device.name + " is in MIG mode");
}

/// Null if it is unset, which differs from empty: an empty list hides every card.
const char* cuda_visible_devices(const Env& env) {
  const auto found = env.variables().find("CUDA_VISIBLE_DEVICES");
  return found == env.variables().end() ? nullptr : found->second.c_str();
}

/// The first visible card. Hiding every card is a choice; naming one that is not there is a fault.
std::vector<NvmlCard> default_card(const std::vector<NvmlCard>& all, const Env& env) {
  const std::vector<NvmlCard> visible = visible_cards(all, env);
  if (!visible.empty()) return {visible.front()};
  const char* variable = cuda_visible_devices(env);
  if (variable != nullptr && (trim(variable).empty() || trim(variable).starts_with('-') ||
                              equals_ignoring_case(variable, "NoDevFiles"))) {
    return {};
  }
  if (all.empty()) return {};
  if (variable == nullptr) return {all.front()};
  throw measurement_failed(fmt::format("CUDA_VISIBLE_DEVICES={} names no card here", variable),
                           card_list(all));
}

}  // namespace

std::optional<double> limit_in_force_w(const NvmlLibrary& nvml, nvmlDevice_t handle) {
  const auto enforced = limit_watts(nvml.enforced_limit, handle);
  return enforced ? enforced : limit_watts(nvml.management_limit, handle);
}

std::vector<NvmlCard> list_cards(const NvmlLibrary& nvml) {
  unsigned count = 0;
  if (const nvmlReturn_t code = nvml.device_count(&count); code != NVML_SUCCESS) {
    throw measurement_failed("NVML cannot list the cards: " + nvml_message(code),
                             "Make `nvidia-smi` work first, or use --sensor none.");
  }
  std::vector<NvmlCard> cards;
  int accessible = 0;
  for (unsigned index = 0; index < count; ++index) {
    NvmlCard& card = cards.emplace_back(open_card(nvml, index));
    if (!card.inaccessible) card.device.cuda_index = accessible++;
  }
  return cards;
}

std::vector<NvmlCard> visible_cards(const std::vector<NvmlCard>& all, const Env& env) {
  // CUDA numbers only the cards that it may open, which matters inside a scheduler's cgroup.
  std::vector<NvmlCard> accessible = all;
  std::erase_if(accessible, [](const NvmlCard& card) { return card.inaccessible.has_value(); });
  if (cuda_visible_devices(env) == nullptr) return accessible;
  std::vector<NvmlCard> visible;
  for (const std::string& name : split(cuda_visible_devices(env), ',')) {
    const NvmlCard* card = find_card(accessible, name);
    if (card == nullptr) break;  // as in CUDA, an invalid entry ends the list
    visible.push_back(*card);
  }
  return visible;
}

std::vector<NvmlCard> select_cards(const std::vector<NvmlCard>& all,
                                   const std::vector<std::string>& asked, const Env& env) {
  std::vector<NvmlCard> chosen = asked.empty() ? default_card(all, env) : std::vector<NvmlCard>{};
  for (const std::string& name : asked) {
    const NvmlCard* card = find_card(all, name);
    if (card == nullptr) {
      throw measurement_failed("--device " + name + " names no single card", card_list(all));
    }
    if (std::ranges::find(chosen, card->index, &NvmlCard::index) != chosen.end()) {
      throw usage_error("--device names " + card->device.uuid + " twice", "Name each card once.");
    }
    chosen.push_back(*card);
  }
  for (const NvmlCard& card : chosen) require_meterable(card);
  return chosen;
}

}  // namespace ecocompute
