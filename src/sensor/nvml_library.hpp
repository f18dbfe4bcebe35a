// NVIDIA's management library, and the cards that it lists. libnvidia-ml.so.1 is opened at run
// time, so that the binary starts without a driver.
#pragma once

#include <nvml.h>

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "model/device.hpp"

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

// Which NVIDIA cards there are, and which of them the user means.

struct NvmlCard {
  /// The card's index, as nvidia-smi numbers it.
  unsigned index = 0;
  nvmlDevice_t handle = nullptr;
  Device device;
  bool mig = false;
  /// Why it cannot be opened; nothing else is known then.
  std::optional<std::string> inaccessible;
};

std::vector<NvmlCard> list_cards(const NvmlLibrary& nvml);

std::optional<double> limit_in_force_w(const NvmlLibrary& nvml, nvmlDevice_t handle);

/// The cards that CUDA would offer. NVML itself ignores CUDA_VISIBLE_DEVICES.
std::vector<NvmlCard> visible_cards(const std::vector<NvmlCard>& all, const Env& env);

/// The cards of --device, or else the first visible one; empty if none is visible.
/// Throws for one that does not exist, cannot be opened or is split by MIG.
std::vector<NvmlCard> select_cards(const std::vector<NvmlCard>& all,
                                   const std::vector<std::string>& asked, const Env& env);

/// The string that a call such as nvmlDeviceGetName writes into a buffer.
template <typename Call, typename... Leading>
std::optional<std::string> nvml_text(const Call& call, Leading... leading) {
  std::string buffer(NVML_DEVICE_UUID_V2_BUFFER_SIZE, '\0');
  if (call(leading..., buffer.data(), static_cast<unsigned>(buffer.size())) != NVML_SUCCESS) {
    return std::nullopt;
  }
  return buffer.substr(0, buffer.find('\0'));
}

}  // namespace ecocompute
