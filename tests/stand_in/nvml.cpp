// The NVML entry points of the stand-in libnvidia-ml.so.1. It has no call that changes a card.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <mutex>
#include <sstream>

#include "card.hpp"
#include "settings.hpp"
#include "simulation.hpp"

struct nvmlDevice_st {
  stand_in::ReadHistory history;
};

namespace {

using stand_in::Card;
using stand_in::kEveryCard;

struct Driver {
  std::mutex mutex;
  stand_in::Settings settings;
  std::array<nvmlDevice_st, 16> devices;
  int clients = 0;
  /// Set while a unit test gives the time and the script; see simulation.hpp.
  double (*simulated_now)(const void*) = nullptr;
  const void* simulated_clock = nullptr;

  double now() const {
    return simulated_now != nullptr ? simulated_now(simulated_clock)
                                    : stand_in::monotonic_seconds();
  }
  /// Returns whether there is a script.
  bool catch_up() { return simulated_now != nullptr || settings.catch_up(); }
};

Driver& driver() {
  static Driver instance;
  return instance;
}

Card card_now(int index) {
  return {driver().settings, driver().devices.at(std::max(index, 0)).history, index,
          driver().now()};
}

void log_call(const Card& card, const std::string& name) {
  if (card.number("log_calls") == 0) return;
  const char* script = std::getenv("NVML_STAND_IN");
  if (script == nullptr) return;
  if (std::FILE* log = std::fopen((std::string(script) + ".calls").c_str(), "ae")) {
    std::fprintf(log, "%.6f %d %s\n", stand_in::monotonic_seconds(), card.index(), name.c_str());
    std::fclose(log);
  }
}

/// Logs and delays a call as scripted, and gives the code that it must fail with, if any.
nvmlReturn_t scripted_outcome(const Card& card, const std::string& name) {
  log_call(card, name);
  if (const double delay_s = card.number("delay." + name); delay_s > 0) {
    usleep(static_cast<useconds_t>(delay_s * 1e6));
  }
  return static_cast<nvmlReturn_t>(card.number("return." + name));
}

template <typename Answer>
nvmlReturn_t call(const char* name, int index, Answer answer) {
  const std::scoped_lock lock(driver().mutex);
  if (driver().clients == 0) return NVML_ERROR_UNINITIALIZED;
  driver().catch_up();
  Card card = card_now(index);
  if (const nvmlReturn_t code = scripted_outcome(card, name)) return code;
  return answer(card);
}

template <typename Answer>
nvmlReturn_t device_call(const char* name, nvmlDevice_t device, Answer answer) {
  if (device == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
  return call(name, static_cast<int>(device - driver().devices.data()), [&](Card& card) {
    const auto code = static_cast<nvmlReturn_t>(card.number("return.device"));
    return code != NVML_SUCCESS ? code : answer(card);
  });
}

template <typename Value>
nvmlReturn_t give(Value* out, double value) {
  if (out == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
  *out = static_cast<Value>(std::llround(value));
  return NVML_SUCCESS;
}

nvmlReturn_t give_text(char* out, unsigned capacity, const std::string& text) {
  if (out == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
  if (text.size() >= capacity) return NVML_ERROR_INSUFFICIENT_SIZE;
  std::memcpy(out, text.c_str(), text.size() + 1);
  return NVML_SUCCESS;
}

template <typename Value>
nvmlReturn_t give_setting(const char* name, nvmlDevice_t device, Value* out, const char* key,
                          double scale = 1) {
  return device_call(name, device, [&](Card& card) { return give(out, card.number(key) * scale); });
}

nvmlReturn_t give_handle(int index, nvmlDevice_t* device) {
  const auto code = static_cast<nvmlReturn_t>(card_now(index).number("return.GetHandle"));
  if (code == NVML_SUCCESS) *device = &driver().devices.at(index);
  return code;
}

nvmlReturn_t give_milliwatts(Card& card, double window_s, unsigned* out) {
  const double watts = card.read_watts(window_s);
  if (!card.power_read_glitches()) return give(out, watts * 1000);
  *out = 0;
  return static_cast<nvmlReturn_t>(card.number("glitch_code"));
}

nvmlReturn_t fill_field(Card& card, nvmlFieldValue_t& field) {
  field.timestamp = static_cast<long long>(std::time(nullptr)) * 1000000;
  field.latencyUsec = 0;
  field.valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
  // As with the driver, what a value does not fill is not zero.
  field.value.ullVal = 0x5a5a5a5a5a5a5a5aULL;
  if (const auto code = scripted_outcome(card, "field" + std::to_string(field.fieldId)))
    return code;
  if (field.scopeId != NVML_POWER_SCOPE_GPU) return NVML_ERROR_NOT_SUPPORTED;
  switch (field.fieldId) {
    case NVML_FI_DEV_POWER_INSTANT:
      return give_milliwatts(card, card.number("instant_window_s"), &field.value.uiVal);
    case NVML_FI_DEV_POWER_AVERAGE:
      return give_milliwatts(card, 1, &field.value.uiVal);
    case NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION:
    case NVML_FI_DEV_ENERGY:
      field.valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
      return give(&field.value.ullVal, card.read_counter_joules() * 1000);
    default:
      return NVML_ERROR_NOT_SUPPORTED;
  }
}

bool worker_is_alive(const Card& card) {
  const auto pid = static_cast<pid_t>(card.number("worker_pid"));
  return pid > 0 && kill(pid, 0) == 0;
}

std::vector<unsigned> pids_of(const Card& card, std::string_view key) {
  std::vector<unsigned> pids;
  std::istringstream words(card.text(key));
  for (unsigned pid = 0; words >> pid;) pids.push_back(pid);
  if (key == "compute_pids" && worker_is_alive(card)) {
    pids.push_back(static_cast<unsigned>(card.number("worker_pid")));
  }
  return pids;
}

nvmlReturn_t give_processes(const char* name, const char* key, nvmlDevice_t device, unsigned* count,
                            void* records) {
  return device_call(name, device, [&](Card& card) {
    const std::vector<unsigned> pids = pids_of(card, key);
    const unsigned capacity = *count;
    *count = static_cast<unsigned>(pids.size());
    if (capacity < pids.size()) return NVML_ERROR_INSUFFICIENT_SIZE;
    const auto stride = static_cast<std::size_t>(card.number("process_record_bytes"));
    auto* out = static_cast<char*>(records);
    for (const unsigned pid : pids) {
      const nvmlProcessInfo_v2_t record{pid, 1ULL << 30, 0xFFFFFFFF, 0xFFFFFFFF};
      std::memset(out, 0, stride);
      std::memcpy(out, &record, std::min(stride, sizeof record));
      out += stride;
    }
    return NVML_SUCCESS;
  });
}

template <typename Memory>
nvmlReturn_t give_memory(nvmlDevice_t device, Memory* memory) {
  return device_call("GetMemoryInfo", device, [&](Card& card) {
    const double used = worker_is_alive(card) ? card.number("worker_memory_bytes") : 0;
    give(&memory->total, card.number("memory_bytes"));
    give(&memory->used, used);
    return give(&memory->free, card.number("memory_bytes") - used);
  });
}

nvmlReturn_t give_clock_reasons(nvmlDevice_t device, unsigned long long* reasons) {
  return device_call("GetCurrentClocksEventReasons", device, [&](Card& card) {
    return give(reasons, card.loaded() ? card.number("clock_reasons") : 1);
  });
}

}  // namespace

void nvmlStandInSimulate(double (*now)(const void*), const void* clock) {
  driver().settings = {};
  driver().devices = {};
  driver().simulated_now = now;
  driver().simulated_clock = clock;
}

void nvmlStandInApply(const char* line) { driver().settings.apply(line); }

double nvmlStandInJoules(int card, double from_s, double to_s) {
  return card_now(card).joules_between(from_s, to_s);
}

// The names and signatures below are NVIDIA's.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

nvmlReturn_t nvmlInit_v2() {
  const std::scoped_lock lock(driver().mutex);
  if (!driver().catch_up()) return NVML_ERROR_DRIVER_NOT_LOADED;
  if (const nvmlReturn_t code = scripted_outcome(card_now(kEveryCard), "Init")) return code;
  ++driver().clients;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlInitWithFlags(unsigned /*flags*/) { return nvmlInit_v2(); }

nvmlReturn_t nvmlShutdown() {
  return call("Shutdown", kEveryCard, [](Card&) {
    --driver().clients;
    return NVML_SUCCESS;
  });
}

const char* nvmlErrorString(nvmlReturn_t code) {
  switch (code) {
    case NVML_SUCCESS:
      return "Success";
    case NVML_ERROR_UNINITIALIZED:
      return "Uninitialized";
    case NVML_ERROR_INVALID_ARGUMENT:
      return "Invalid Argument";
    case NVML_ERROR_NOT_SUPPORTED:
      return "Not Supported";
    case NVML_ERROR_NO_PERMISSION:
      return "Insufficient Permissions";
    case NVML_ERROR_NOT_FOUND:
      return "Not Found";
    case NVML_ERROR_INSUFFICIENT_SIZE:
      return "Insufficient Size";
    case NVML_ERROR_DRIVER_NOT_LOADED:
      return "Driver Not Loaded";
    case NVML_ERROR_TIMEOUT:
      return "Timeout";
    case NVML_ERROR_GPU_IS_LOST:
      return "GPU is lost";
    case NVML_ERROR_RESET_REQUIRED:
      return "GPU requires reset";
    case NVML_ERROR_OPERATING_SYSTEM:
      return "GPU access blocked by the operating system";
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH:
      return "Driver/library version mismatch";
    default:
      return "Unknown Error";
  }
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned length) {
  return call("SystemGetDriverVersion", kEveryCard,
              [&](Card& card) { return give_text(version, length, card.text("driver")); });
}

nvmlReturn_t nvmlSystemGetNVMLVersion(char* version, unsigned length) {
  return call("SystemGetNVMLVersion", kEveryCard,
              [&](Card& card) { return give_text(version, length, "13." + card.text("driver")); });
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* version) {
  return call("SystemGetCudaDriverVersion", kEveryCard,
              [&](Card& card) { return give(version, card.number("cuda_version")); });
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int* version) {
  return nvmlSystemGetCudaDriverVersion(version);
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  return call("GetCount", kEveryCard,
              [&](Card& card) { return give(count, card.number("cards")); });
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  return call("GetHandleByIndex", kEveryCard, [&](Card& card) {
    return index < card.number("cards") ? give_handle(static_cast<int>(index), device)
                                        : NVML_ERROR_INVALID_ARGUMENT;
  });
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
  return call("GetHandleByUUID", kEveryCard, [&](Card& card) {
    for (int index = 0; index < card.number("cards"); ++index) {
      if (card_now(index).text("uuid") == uuid) return give_handle(index, device);
    }
    return NVML_ERROR_NOT_FOUND;
  });
}

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned* index) {
  return device_call("GetIndex", device, [&](Card& card) { return give(index, card.index()); });
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned length) {
  return device_call("GetName", device,
                     [&](Card& card) { return give_text(name, length, card.text("name")); });
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
  return device_call("GetUUID", device,
                     [&](Card& card) { return give_text(uuid, length, card.text("uuid")); });
}

nvmlReturn_t nvmlDeviceGetArchitecture(nvmlDevice_t device, nvmlDeviceArchitecture_t* arch) {
  return give_setting("GetArchitecture", device, arch, "architecture");
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int* major, int* minor) {
  return device_call("GetCudaComputeCapability", device, [&](Card& card) {
    const double capability = card.number("compute_capability");
    give(major, std::floor(capability));
    return give(minor, 10 * (capability - std::floor(capability)));
  });
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* current, unsigned* pending) {
  return device_call("GetMigMode", device, [&](Card& card) {
    give(pending, card.number("mig"));
    return give(current, card.number("mig"));
  });
}

nvmlReturn_t nvmlDeviceGetVirtualizationMode(nvmlDevice_t device,
                                             nvmlGpuVirtualizationMode_t* mode) {
  return give_setting("GetVirtualizationMode", device, mode, "virtualization");
}

nvmlReturn_t nvmlDeviceGetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t* mode) {
  return give_setting("GetPersistenceMode", device, mode, "persistence");
}

nvmlReturn_t nvmlDeviceGetPowerSource(nvmlDevice_t device, nvmlPowerSource_t* source) {
  return give_setting("GetPowerSource", device, source, "power_source");
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  return give_memory(device, memory);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
  return give_memory(device, memory);
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned* limit) {
  return device_call("GetEnforcedPowerLimit", device,
                     [&](Card& card) { return give(limit, card.power_limit_w() * 1000); });
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimitConstraints(nvmlDevice_t device, unsigned* least,
                                                          unsigned* most) {
  return device_call("GetPowerManagementLimitConstraints", device, [&](Card& card) {
    if (card.number("max_power_limit_w") == 0) return NVML_ERROR_NOT_SUPPORTED;
    give(least, 1000);
    return give(most, card.number("max_power_limit_w") * 1000);
  });
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimit(nvmlDevice_t device, unsigned* limit) {
  return give_setting("GetPowerManagementLimit", device, limit, "power_limit_w", 1000);
}

nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(nvmlDevice_t device, unsigned* limit) {
  return give_setting("GetPowerManagementDefaultLimit", device, limit, "default_power_limit_w",
                      1000);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* milliwatts) {
  return device_call("GetPowerUsage", device, [&](Card& card) {
    return give_milliwatts(card, card.number("usage_window_s"), milliwatts);
  });
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device,
                                                 unsigned long long* millijoules) {
  return device_call("GetTotalEnergyConsumption", device, [&](Card& card) {
    return give(millijoules, card.read_counter_joules() * 1000);
  });
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t* fields) {
  return device_call("GetFieldValues", device, [&](Card& card) {
    for (int i = 0; i < count; ++i) fields[i].nvmlReturn = fill_field(card, fields[i]);
    return NVML_SUCCESS;
  });
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t /*sensor*/,
                                      unsigned* degrees) {
  return device_call("GetTemperature", device,
                     [&](Card& card) { return give(degrees, card.temperature_c()); });
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t* reading) {
  return device_call("GetTemperature", device,
                     [&](Card& card) { return give(&reading->temperature, card.temperature_c()); });
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* rates) {
  return device_call("GetUtilizationRates", device, [&](Card& card) {
    give(&rates->gpu, card.utilization());
    return give(&rates->memory, rates->gpu / 2.0);
  });
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* mhz) {
  return device_call("GetClockInfo", device, [&](Card& card) {
    if (type == NVML_CLOCK_MEM) return give(mhz, card.number("memory_mhz"));
    return give(mhz, card.sm_mhz());
  });
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device,
                                                    unsigned long long* reasons) {
  return give_clock_reasons(device, reasons);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
                                                       unsigned long long* reasons) {
  return give_clock_reasons(device, reasons);
}

#define PROCESS_LISTINGS(kind, key)                                                           \
  nvmlReturn_t nvmlDeviceGet##kind##RunningProcesses_v2(nvmlDevice_t device, unsigned* count, \
                                                        nvmlProcessInfo_v2_t* records) {      \
    return give_processes("Get" #kind "RunningProcesses", key, device, count, records);       \
  }                                                                                           \
  nvmlReturn_t nvmlDeviceGet##kind##RunningProcesses_v3(nvmlDevice_t device, unsigned* count, \
                                                        nvmlProcessInfo_t* records) {         \
    return nvmlDeviceGet##kind##RunningProcesses_v2(device, count, records);                  \
  }

PROCESS_LISTINGS(Compute, "compute_pids")
PROCESS_LISTINGS(Graphics, "graphics_pids")
PROCESS_LISTINGS(MPSCompute, "mps_pids")

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
