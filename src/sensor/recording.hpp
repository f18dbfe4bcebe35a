// What a sampler read, before anything is made of it.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "sensor/sensor.hpp"

namespace ecocompute {

struct StateReading {
  double t_s = 0;
  std::vector<DeviceState> devices;

  /// The temperature of the hottest device.
  std::optional<double> temperature_c() const {
    std::optional<double> hottest;
    for (const DeviceState& device : devices) hottest = std::max(hottest, device.temperature_c);
    return hottest;
  }
};

struct Edge {
  double t_s = 0;
  /// The energy counter's reading for each device.
  std::vector<std::optional<CounterReading>> counters;
  /// The longest gap between two of the sampler's reads since the previous edge.
  double longest_pause_s = 0;
};

struct Recording {
  /// When power was read, in ascending order; empty for a sensor that is not polled.
  std::vector<double> times;
  /// For each device, a reading or a gap at each of `times`.
  std::vector<std::vector<std::optional<double>>> watts;
  std::vector<StateReading> states;
  /// Each window's start and end.
  std::vector<Edge> edges;
};

}  // namespace ecocompute
