// Which NVIDIA cards there are, and which of them the user means.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/device.hpp"
#include "io/env.hpp"
#include "sensor/nvml_library.hpp"

namespace ecocompute {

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
