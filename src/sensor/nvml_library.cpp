#include "sensor/nvml_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sensor/sysfs.hpp"

namespace ecocompute {
namespace {

const char* nvml_meaning(nvmlReturn_t code) {
  switch (code) {
    case NVML_ERROR_NOT_SUPPORTED:
      return "not supported";
    case NVML_ERROR_NO_PERMISSION:
      return "no permission";
    case NVML_ERROR_DRIVER_NOT_LOADED:
      return "the NVIDIA driver is not loaded";
    case NVML_ERROR_TIMEOUT:
      return "timed out";
    case NVML_ERROR_FUNCTION_NOT_FOUND:
      return "the driver does not have this function";
    case NVML_ERROR_GPU_IS_LOST:
      return "the card is lost";
    case NVML_ERROR_RESET_REQUIRED:
      return "the card needs a reset";
    case NVML_ERROR_OPERATING_SYSTEM:
      return "no permission: blocked by the operating system or a cgroup";
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH:
      return "driver and library version mismatch";
    default:
      return "failed";
  }
}

void* load_nvml() {
  void* handle = ::dlopen("libnvidia-ml.so.1", RTLD_NOW);
  return handle != nullptr ? handle : ::dlopen("/usr/lib/wsl/lib/libnvidia-ml.so.1", RTLD_NOW);
}

}  // namespace

std::string nvml_message(nvmlReturn_t code) {
  return fmt::format("{} (NVML code {})", nvml_meaning(code), static_cast<int>(code));
}

template <typename... Parameters>
void NvmlLibrary::bind(NvmlCall<Parameters...>& call, std::initializer_list<const char*> names) {
  for (const char* symbol : names) {
    call.function = reinterpret_cast<decltype(call.function)>(::dlsym(handle_, symbol));
    if (call.function != nullptr) return;
  }
}

NvmlLibrary::NvmlLibrary(void* handle) : handle_(handle) {
  bind(init_, {"nvmlInit_v2", "nvmlInit"});
  bind(shutdown_, {"nvmlShutdown"});
  bind(driver_version, {"nvmlSystemGetDriverVersion"});
  bind(device_count, {"nvmlDeviceGetCount_v2", "nvmlDeviceGetCount"});
  bind(handle_by_index, {"nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetHandleByIndex"});
  bind(uuid, {"nvmlDeviceGetUUID"});
  bind(name, {"nvmlDeviceGetName"});
  bind(architecture, {"nvmlDeviceGetArchitecture"});
  bind(power_usage, {"nvmlDeviceGetPowerUsage"});
  bind(enforced_limit, {"nvmlDeviceGetEnforcedPowerLimit"});
  bind(management_limit, {"nvmlDeviceGetPowerManagementLimit"});
  bind(default_limit, {"nvmlDeviceGetPowerManagementDefaultLimit"});
  bind(limit_constraints, {"nvmlDeviceGetPowerManagementLimitConstraints"});
  bind(power_source, {"nvmlDeviceGetPowerSource"});
  bind(mig_mode, {"nvmlDeviceGetMigMode"});
  bind(memory, {"nvmlDeviceGetMemoryInfo"});
  bind(field_values, {"nvmlDeviceGetFieldValues"});
  bind(total_energy, {"nvmlDeviceGetTotalEnergyConsumption"});
  bind(clock_event_reasons,
       {"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"});
  bind(temperature, {"nvmlDeviceGetTemperature"});
  bind(clock, {"nvmlDeviceGetClockInfo"});
  bind(utilization, {"nvmlDeviceGetUtilizationRates"});
  bind(compute_processes,
       {"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetComputeRunningProcesses_v2"});
  bind(graphics_processes,
       {"nvmlDeviceGetGraphicsRunningProcesses_v3", "nvmlDeviceGetGraphicsRunningProcesses_v2"});
  bind(mps_processes, {"nvmlDeviceGetMPSComputeRunningProcesses_v3",
                       "nvmlDeviceGetMPSComputeRunningProcesses_v2"});
}

NvmlLibrary::~NvmlLibrary() {
  // The library stays mapped: some drivers leave threads behind that run its code.
  if (initialized_) shutdown_();
}

std::unique_ptr<NvmlLibrary> NvmlLibrary::open() {
  void* handle = load_nvml();
  if (handle == nullptr) {
    // The module's own nodes, such as nvidiactl, exist without a card; a card's is numbered.
    const auto is_card = [](const fs::path& node) {
      return parse_number(replace_all(node.filename(), "nvidia", "")) >= 0.0;
    };
    if (std::ranges::none_of(entries_starting_with("/dev", "nvidia"), is_card)) return nullptr;
    throw measurement_failed(
        "there is an NVIDIA card, but libnvidia-ml.so.1 cannot be loaded",
        "Install the driver's utilities (in a container, add `utility` to "
        "NVIDIA_DRIVER_CAPABILITIES), or measure speed alone with --sensor none.");
  }
  std::unique_ptr<NvmlLibrary> library(new NvmlLibrary(handle));
  const nvmlReturn_t code = library->init_();
  if (code == NVML_ERROR_DRIVER_NOT_LOADED) return nullptr;
  if (code != NVML_SUCCESS) {
    throw measurement_failed(
        "NVIDIA's monitoring library (NVML) does not start: " + nvml_message(code),
        "Make `nvidia-smi` work first (after a driver update, reboot), or "
        "measure speed alone with --sensor none.");
  }
  library->initialized_ = true;
  return library;
}

bool NvmlLibrary::is_installed() { return load_nvml() != nullptr; }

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
const NvmlCard* find_nvml_card(const std::vector<NvmlCard>& cards, const std::string& name) {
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
  throw measurement_failed(
      fmt::format("CUDA_VISIBLE_DEVICES={} does not match any card of this machine", variable),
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
    const NvmlCard* card = find_nvml_card(accessible, name);
    if (card == nullptr) break;  // as in CUDA, an invalid entry ends the list
    visible.push_back(*card);
  }
  return visible;
}

std::vector<NvmlCard> select_cards(const std::vector<NvmlCard>& all,
                                   const std::vector<std::string>& asked, const Env& env) {
  std::vector<NvmlCard> chosen = asked.empty() ? default_card(all, env) : std::vector<NvmlCard>{};
  for (const std::string& name : asked) {
    const NvmlCard* card = find_nvml_card(all, name);
    if (card == nullptr) {
      throw measurement_failed("--device " + name + " does not match exactly one card",
                               card_list(all));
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
