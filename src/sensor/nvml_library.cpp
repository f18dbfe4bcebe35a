#include "sensor/nvml_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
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
      return "the driver lacks the call";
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
    throw measurement_failed("NVML does not start: " + nvml_message(code),
                             "Make `nvidia-smi` work first (after a driver update, reboot), or "
                             "measure speed alone with --sensor none.");
  }
  library->initialized_ = true;
  return library;
}

bool NvmlLibrary::is_installed() { return load_nvml() != nullptr; }

}  // namespace ecocompute
