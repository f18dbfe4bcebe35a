// NVIDIA's management library, and the cards that it lists. libnvidia-ml.so.1 is opened at run
// time, so that the binary starts without a driver.
#pragma once

#include <nvml.h>

#include <initializer_list>
#include <memory>
#include <string>

namespace ecocompute {

/// A call that this driver may lack; it then answers NVML_ERROR_FUNCTION_NOT_FOUND.
template <typename... Parameters>
struct NvmlCall {
  nvmlReturn_t (*function)(Parameters...) = nullptr;

  nvmlReturn_t operator()(Parameters... parameters) const {
    return function != nullptr ? function(parameters...) : NVML_ERROR_FUNCTION_NOT_FOUND;
  }
};

template <typename... Parameters>
using NvmlDeviceCall = NvmlCall<nvmlDevice_t, Parameters...>;

/// Keeps NVML initialized while it lives: without persistence mode, the driver's state and its
/// energy counter go with the last client.
class NvmlLibrary {
 public:
  /// Null where there is no NVIDIA driver. Throws measurement_failed if there is one that fails.
  static std::unique_ptr<NvmlLibrary> open();
  static bool is_installed();

  NvmlLibrary(const NvmlLibrary&) = delete;
  NvmlLibrary& operator=(const NvmlLibrary&) = delete;
  ~NvmlLibrary();

  NvmlCall<char*, unsigned> driver_version;
  NvmlCall<unsigned*> device_count;
  NvmlCall<unsigned, nvmlDevice_t*> handle_by_index;
  NvmlDeviceCall<char*, unsigned> uuid, name;
  NvmlDeviceCall<unsigned*> architecture, power_usage, enforced_limit, management_limit,
      default_limit, power_source;
  NvmlDeviceCall<unsigned*, unsigned*> mig_mode, limit_constraints;
  NvmlDeviceCall<nvmlMemory_t*> memory;
  NvmlDeviceCall<int, nvmlFieldValue_t*> field_values;
  NvmlDeviceCall<unsigned long long*> total_energy, clock_event_reasons;
  NvmlDeviceCall<nvmlTemperatureSensors_t, unsigned*> temperature;
  NvmlDeviceCall<nvmlClockType_t, unsigned*> clock;
  NvmlDeviceCall<nvmlUtilization_t*> utilization;
  NvmlDeviceCall<unsigned*, nvmlProcessInfo_t*> compute_processes, graphics_processes,
      mps_processes;

 private:
  explicit NvmlLibrary(void* handle);

  /// Takes the first of `names` that the library exports.
  template <typename... Parameters>
  void bind(NvmlCall<Parameters...>& call, std::initializer_list<const char*> names);

  void* handle_;
  NvmlCall<> init_, shutdown_;
  bool initialized_ = false;
};

/// "not supported (NVML code 3)".
std::string nvml_message(nvmlReturn_t code);

}  // namespace ecocompute
