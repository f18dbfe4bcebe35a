// From what a sampler read to the energy of its window.
#pragma once

#include <optional>
#include <vector>

#include "base/error.hpp"
#include "model/session.hpp"
#include "model/trace.hpp"
#include "sensor/sampling.hpp"

namespace ecocompute {

/// What one device did inside the window.
struct DeviceActivity {
  double mean_watts = 0;
  double peak_watts = 0;
  std::optional<double> peak_utilization_percent;
  std::optional<double> mean_utilization_percent;
  /// The median clock of the streaming multiprocessors.
  std::optional<double> sm_mhz;
  /// The highest power limit that was in force during the window.
  std::optional<double> power_limit_w;
  std::optional<double> median_utilization_percent;
  /// Whether its energy is in the figure.
  bool counted = true;
};

struct MeteredWindow {
  /// Every figure but `tokens` and `idle_watts`, which the caller fills in.
  RunFigures figures;
  RunTraces traces;
  std::vector<DeviceActivity> devices;
  /// The state readings inside the window, both edges included.
  std::vector<StateReading> states;
  double longest_gap_s = 0;
  /// The highest of the readings that no card could give, which became gaps.
  std::optional<double> spike_watts;
};

/// The failure of a run whose engine did not use the metered cards.
Error did_no_work(const std::string& evidence);

/// Whether any device had `flag` set at any reading inside the window.
bool any_state(const MeteredWindow& window, bool DeviceState::* flag);

/// Computes a window's energy from the recording. Throws measurement_failed if the readings cannot
/// support a figure. The energy of `idle_cards`, which are UUIDs, is reported separately.
MeteredWindow meter_window(const Sensor& sensor, Recording recording,
                           const std::vector<std::string>& idle_cards);

}  // namespace ecocompute
