#include "sensor/amd_sensor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sensor/sysfs.hpp"

namespace ecocompute {
namespace {

constexpr double kMicro = 1e-6;

struct AmdCard {
  fs::path folder;
  fs::path hwmon;
  Device device;
  /// The files that may give the power. There is only one, unless the card has slept since it was
  /// opened.
  std::vector<fs::path> power_files;
};

/// A card with no limit shows 0.
std::optional<double> read_limit_w(const fs::path& file) {
  const auto watts = read_numeric_attribute(file, kMicro);
  return watts > 0.0 ? watts : std::nullopt;
}

Device describe_amd_card(const fs::path& card, const fs::path& hwmon) {
  const fs::path folder = card / "device";
  const auto id = read_attribute(folder / "unique_id");
  Device device{
      .uuid = id ? "GPU-" + *id : "amdgpu-" + card.filename().string(),
      .name = read_attribute(folder / "product_name")
                  .value_or("AMD GPU " +
                            read_attribute(folder / "device").value_or(card.filename().string())),
      .arch = "amd-rocm",
      .power_limit_w = read_limit_w(hwmon / "power1_cap"),
      .default_power_limit_w = read_limit_w(hwmon / "power1_cap_default"),
      .max_power_limit_w = read_limit_w(hwmon / "power1_cap_max")};
  if (const auto bytes = read_numeric_attribute(folder / "mem_info_vram_total")) {
    device.memory_bytes = static_cast<std::int64_t>(*bytes);
  }
  return device;
}

std::vector<AmdCard> list_amd_cards(const Env& env) {
  std::vector<AmdCard> cards;
  for (const fs::path& card : entries_starting_with(sysfs_root(env) / "class/drm", "card")) {
    if (contains(card.filename().string(), "-")) continue;  // a connector, such as card0-DP-1
    for (const fs::path& hwmon : entries_starting_with(card / "device/hwmon", "hwmon")) {
      if (read_attribute(hwmon / "name").value_or("amdgpu") != "amdgpu" ||
          read_attribute(card / "device/vendor").value_or("0x1002") != "0x1002") {
        continue;
      }
      cards.push_back({card / "device", hwmon, describe_amd_card(card, hwmon)});
      break;
    }
  }
  return cards;
}

/// Puts the card with the most memory first. An integrated GPU, which often is card0, has only a
/// small share of the host's memory.
std::vector<AmdCard> by_memory(std::vector<AmdCard> cards) {
  std::ranges::stable_sort(cards, std::greater{},
                           [](const AmdCard& card) { return card.device.memory_bytes; });
  return cards;
}

bool sits_at(const AmdCard& card, const std::string& pci_address) {
  const std::vector<std::string> facts =
      split(lower(read_attribute(card.folder / "uevent").value_or("")), '\n');
  return std::ranges::count(facts, "pci_slot_name=" + lower(pci_address)) > 0;
}

AmdCard find_amd_card(const std::vector<AmdCard>& cards, const std::string& name) {
  std::vector<std::string> known;
  for (std::size_t i = 0; i < cards.size(); ++i) {
    const Device& device = cards[i].device;
    if (name == std::to_string(i) || equals_ignoring_case(name, device.uuid) ||
        sits_at(cards[i], name)) {
      return cards[i];
    }
    known.push_back(fmt::format("{}: {} {}", i, device.name, device.uuid));
  }
  throw measurement_failed("--device " + name + " is not one of this machine's AMD cards",
                           fmt::format("The cards are {}.", fmt::join(known, "; ")));
}

/// Since Linux 6.13 a read does not wake a suspended card: it gives EPERM, or in later ones EBUSY.
bool is_asleep(const AmdCard& card) {
  if (read_attribute(card.folder / "power/runtime_status") == "suspended") return true;
  return std::ranges::any_of(card.power_files, [](const fs::path& file) {
    const int error = attribute_error(file);
    return error == EPERM || error == EBUSY;
  });
}

/// Settles on the first file that gives a reading.
std::optional<double> read_amd_watts(AmdCard& card) {
  for (const fs::path& file : card.power_files) {
    if (const auto watts = read_numeric_attribute(file, kMicro); watts > 0.0) {
      card.power_files = {file};
      return watts;
    }
  }
  return std::nullopt;
}

/// Since Linux 6.6, most cards have only one of the two power files.
void find_power_files(AmdCard& card, const Env& env) {
  for (const char* name : {"power1_average", "power1_input"}) {
    if (fs::exists(card.hwmon / name)) card.power_files.push_back(card.hwmon / name);
  }
  for (int attempt = 0; attempt < 3 && !card.power_files.empty(); ++attempt) {
    if (read_amd_watts(card) || is_asleep(card)) return;
    env.pause(kSafeReadPauseS);
  }
  throw measurement_failed(
      fmt::format("{} has no power reading in {}", card.device.name, card.hwmon.string()),
      "Choose another card with --device, or measure speed alone with --sensor none.");
}

class AmdSensor : public Sensor {
 public:
  AmdSensor(std::vector<AmdCard> cards, const Env& env) : cards_(std::move(cards)) {
    std::vector<std::string> files;
    for (AmdCard& card : cards_) {
      if (std::ranges::find(info_.devices, card.device.uuid, &Device::uuid) !=
          info_.devices.end()) {
        throw usage_error("--device names " + card.device.uuid + " twice", "Name each card once.");
      }
      find_power_files(card, env);
      std::vector<std::string> names;
      for (const fs::path& file : card.power_files) names.push_back(file.filename().string());
      files.push_back(fmt::to_string(fmt::join(names, " or ")));
      info_.devices.push_back(card.device);
    }
    info_.kind = "amdgpu";
    info_.source = fmt::format("hwmon {}", fmt::join(files, ", "));
    info_.scope = "GPU package; on an APU, with the CPU";
  }

  bool polled() const override { return true; }
  /// The firmware's averaging time is not documented, so allow for a long one.
  double lag_s() const override { return kOneSecondMeanLag; }

  std::optional<double> read_watts(std::size_t device) override {
    return read_amd_watts(cards_[device]);
  }

  DeviceState read_state(std::size_t device) override {
    const AmdCard& card = cards_[device];
    const auto busy_percent = read_numeric_attribute(card.folder / "gpu_busy_percent");
    if (!busy_percent && is_asleep(card)) return {.utilization_percent = 0};
    return {.temperature_c = read_numeric_attribute(card.hwmon / "temp1_input", 1e-3),
            .utilization_percent = busy_percent,
            .clocks = {read_numeric_attribute(card.hwmon / "freq1_input", kMicro),
                       read_numeric_attribute(card.hwmon / "freq2_input", kMicro)},
            .power_limit_w = read_limit_w(card.hwmon / "power1_cap")};
  }

  std::optional<std::int64_t> own_memory_bytes(std::size_t device) const override {
    // Only an APU has the north bridge's voltage, and it computes from the host's memory too.
    const bool is_apu = fs::exists(cards_[device].hwmon / "in1_input");
    return is_apu ? std::nullopt : Sensor::own_memory_bytes(device);
  }

  std::map<std::string, std::string> confinement() const override {
    std::vector<std::string> uuids;
    for (const Device& device : info_.devices) {
      // ROCm's numbering is not the kernel's, so a card without an id cannot be named to it.
      if (!device.uuid.starts_with("GPU-")) return {};
      uuids.push_back(device.uuid);
    }
    return {{"ROCR_VISIBLE_DEVICES", fmt::to_string(fmt::join(uuids, ","))}};
  }

 private:
  std::vector<AmdCard> cards_;
};

}  // namespace

std::unique_ptr<Sensor> open_amd(const std::vector<std::string>& devices, const Env& env) {
  const std::vector<AmdCard> all = list_amd_cards(env);
  if (all.empty()) return nullptr;
  std::vector<AmdCard> chosen;
  for (const std::string& name : devices) chosen.push_back(find_amd_card(all, name));
  if (chosen.empty()) chosen.push_back(by_memory(all).front());
  return std::make_unique<AmdSensor>(std::move(chosen), env);
}

std::vector<Device> amd_cards(const Env& env) {
  std::vector<Device> devices;
  for (const AmdCard& card : by_memory(list_amd_cards(env))) devices.push_back(card.device);
  return devices;
}

std::optional<Device> amd_card_at(const std::string& pci_address, const Env& env) {
  for (const AmdCard& card : list_amd_cards(env)) {
    if (sits_at(card, pci_address)) return card.device;
  }
  return std::nullopt;
}

}  // namespace ecocompute
