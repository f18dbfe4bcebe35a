#include "sensor/choice.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sensor/amd_sensor.hpp"
#include "sensor/external_meter.hpp"
#include "sensor/nvml_library.hpp"
#include "sensor/nvml_sensor.hpp"
#include "sensor/rapl_sensor.hpp"

namespace ecocompute {
namespace {

class NoSensor : public Sensor {
 public:
  bool polled() const override { return false; }
  double lag_s() const override { return 0; }
};

std::unique_ptr<Sensor> open_named(const Plan& plan, const Env& env) {
  if (plan.sensor == "command") {
    // A server's management controller may give one reading a minute.
    constexpr double longest_silence_s = 90;
    return open_command_sensor(plan.sensor_cmd.value(), default_card_info(env),
                               std::min(plan.timeout, longest_silence_s), env);
  }
  if (plan.sensor == "none") return std::make_unique<NoSensor>();
  std::unique_ptr<Sensor> sensor;
  std::string missing = "no NVIDIA driver (libnvidia-ml.so.1) or no visible card";
  if (plan.sensor == "rapl") {
    sensor = open_rapl(env);
    missing = "no RAPL energy counter for its CPU; virtual machines and containers often hide it";
  } else if (plan.sensor == "amdgpu") {
    sensor = open_amd(plan.devices, env);
    missing = "no AMD card";
  } else {
    sensor =
        open_nvml(plan.sensor == "nvml" ? NvmlMode::power : NvmlMode::counter, plan.devices, env);
  }
  if (sensor) return sensor;
  throw measurement_failed(
      "--sensor " + plan.sensor + " cannot be used: this machine has " + missing,
      "Run `ecocompute doctor` to see this machine's sensors, or use --sensor none to measure only "
      "speed and quality.");
}

std::unique_ptr<Sensor> rapl_or_none(const Env& env) {
  try {
    if (auto sensor = open_rapl(env)) return sensor;
  } catch (const Error& error) {
    if (error.code() != ExitCode::measurement_failed) throw;
    env.warn("CPU energy is not measured: " + error.describe());
  }
  return std::make_unique<NoSensor>();
}

/// What `attempt` returns, or an empty value if it meets a card or a driver that cannot be read.
auto unless_unreadable(const auto& attempt) -> decltype(attempt()) {
  try {
    return attempt();
  } catch (const Error& error) {
    if (error.code() != ExitCode::measurement_failed) throw;
    return {};
  }
}

/// DOMAIN:BUS:DEVICE.FUNCTION.
bool is_pci_address(const std::string& name) {
  return std::ranges::count(name, ':') == 2 && contains(name, ".") &&
         name.find_first_not_of("0123456789abcdefABCDEF:.") == std::string::npos;
}

/// Null unless the choice is ours and the engine names AMD cards. Vulkan cannot be confined by id,
/// nor can ROCm to a card that has none, so the meter follows the engine.
std::unique_ptr<Sensor> amd_of_engine(const Plan& plan, const EnginePlace& place, const Env& env) {
  std::vector<std::string> named = place.devices;
  std::erase_if(named, [&](const std::string& name) { return !amd_card_at(name, env); });
  return plan.devices.empty() && !named.empty() ? open_amd(named, env) : nullptr;
}

std::unique_ptr<Sensor> choose_named(const Plan& plan, const PlaceQuery& ask, const Env& env) {
  auto sensor = open_named(plan, env);
  const EnginePlace place = ask(sensor.get());
  if (plan.sensor == "amdgpu") {
    if (auto followed = amd_of_engine(plan, place, env)) sensor = std::move(followed);
  }
  require_metered_place(sensor->info(), place, env);
  return sensor;
}

std::unique_ptr<Sensor> choose_automatically(const Plan& plan, const PlaceQuery& ask,
                                             const Env& env) {
  auto nvidia = open_nvml(NvmlMode::power_else_counter, plan.devices, env);
  if (!nvidia && nvml_lacks_driver()) {
    env.warn(
        "NVML is installed, but the NVIDIA driver is not loaded, so no NVIDIA card can be "
        "measured. If this machine has one, repair the driver until `nvidia-smi` works.");
  }
  // An unreadable AMD card matters only once the engine turns out to use it.
  const auto likely_amd =
      nvidia ? nullptr : unless_unreadable([&] { return open_amd(plan.devices, env); });
  const EnginePlace place = ask(nvidia ? nvidia.get() : likely_amd.get());
  const std::string backend = lower(place.backend.value_or(""));
  if (place.on_cpu() && plan.devices.empty()) return rapl_or_none(env);
  if (auto followed = amd_of_engine(plan, place, env)) return followed;
  if (nvidia && backend != "rocm" && backend != "hip") return nvidia;
  if (likely_amd && !plan.devices.empty()) require_metered_place(likely_amd->info(), place, env);
  const bool of_another_maker =
      backend == "cuda" ||
      (plan.devices.empty() && std::ranges::any_of(place.devices, is_pci_address));
  if (!of_another_maker) {
    if (auto amd = open_amd(plan.devices, env)) return amd;
  }
  if (!plan.devices.empty()) {
    throw measurement_failed(
        "--device names a card, but this machine has none whose power can be read",
        "Leave --device out, or see `ecocompute doctor`.");
  }
  // The CPU's energy says nothing of an engine that computes elsewhere.
  if (!backend.empty() || of_another_maker) return std::make_unique<NoSensor>();
  return rapl_or_none(env);
}

SensorInfo default_nvidia_card(const Env& env) {
  const auto nvml = NvmlLibrary::open();
  const auto cards = nvml ? visible_cards(list_cards(*nvml), env) : std::vector<NvmlCard>{};
  if (cards.empty()) return {};
  return {.kind = "nvml", .driver = nvml_text(nvml->driver_version), .devices = {cards[0].device}};
}

std::vector<NvmlCard> every_nvidia_card() {
  const auto nvml = NvmlLibrary::open();
  return nvml ? list_cards(*nvml) : std::vector<NvmlCard>{};
}

}  // namespace

bool EnginePlace::on_cpu() const { return equals_ignoring_case(backend.value_or(""), "cpu"); }

bool EnginePlace::on_card() const {
  static constexpr std::array backends{"cann",   "cuda", "gpu",  "hip",      "metal",  "musa",
                                       "opencl", "rocm", "sycl", "tensorrt", "vulkan", "xpu"};
  const auto is_card = [](const std::string& name) {
    return name.starts_with("GPU-") || is_pci_address(name) ||
           std::ranges::any_of(backends,
                               [&](auto start) { return lower(name).starts_with(start); });
  };
  return is_card(backend.value_or("")) || std::ranges::any_of(devices, is_card);
}

std::unique_ptr<Sensor> choose_sensor(const Plan& plan, const PlaceQuery& ask, const Env& env) {
  return plan.sensor == "auto" ? choose_automatically(plan, ask, env)
                               : choose_named(plan, ask, env);
}

void require_metered_place(const SensorInfo& sensor, const EnginePlace& place, const Env& env) {
  if (sensor.kind == "rapl" && place.on_card()) {
    throw measurement_failed(
        "the engine computes on a GPU although every card was hidden from it, and the RAPL sensor "
        "measures only the CPU",
        "Measure the card with --sensor auto, make the engine use the CPU, or measure speed alone "
        "with --sensor none.");
  }
  if (!sensor.meters_gpu()) return;
  for (const std::string& address : place.devices) {
    if (!is_pci_address(address)) continue;
    const auto card = amd_card_at(address, env);
    const bool metered =
        card ? std::ranges::count(sensor.devices, card->uuid, &Device::uuid) > 0 : sensor.is_nvml();
    if (metered) continue;
    throw measurement_failed(
        "the engine computes on " + (card ? card->name : "the card") + " at " + address +
            ", but the sensor measures " + sensor.devices.at(0).name,
        "Leave out --device and --sensor, or make the engine use the card that is measured. For "
        "llama.cpp's Vulkan backend, set GGML_VK_VISIBLE_DEVICES.");
  }
}

SensorInfo default_card_info(const Env& env) {
  if (SensorInfo nvidia = unless_unreadable([&] { return default_nvidia_card(env); });
      nvidia.present())
    return nvidia;
  const std::vector<Device> amd = amd_cards(env);
  return amd.empty() ? SensorInfo{} : SensorInfo{.kind = "amdgpu", .devices = {amd.front()}};
}

bool nvml_lacks_driver() {
  return NvmlLibrary::is_installed() && unless_unreadable([] { return !NvmlLibrary::open(); });
}

std::vector<std::unique_ptr<Sensor>> open_cards_other_than(const std::vector<Device>& metered,
                                                           const Env& env) {
  const auto is_metered = [&](const Device& card) {
    return std::ranges::count(metered, card.uuid, &Device::uuid) > 0;
  };
  std::vector<std::unique_ptr<Sensor>> sensors;
  for (const NvmlCard& card : unless_unreadable(every_nvidia_card)) {
    if (is_metered(card.device)) continue;
    sensors.push_back(unless_unreadable([&] {
      return open_nvml(NvmlMode::power_else_counter, {std::to_string(card.index)}, env);
    }));
  }
  for (const Device& card : amd_cards(env)) {
    if (!is_metered(card))
      sensors.push_back(unless_unreadable([&] { return open_amd({card.uuid}, env); }));
  }
  std::erase(sensors, nullptr);
  return sensors;
}

}  // namespace ecocompute
