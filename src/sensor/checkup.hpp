// How a card's sensor really behaves, found by watching it for a few seconds under whatever load.
#pragma once

#include <optional>

#include "base/env.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

struct Checkup {
  /// The median time between changes of a reading; absent if nothing changed.
  std::optional<double> refresh_period_s;
  /// The median time that it takes to read the power, and to read the energy counter.
  std::optional<double> power_call_s;
  std::optional<double> counter_call_s;
  /// The card's power, polled at the default rate. It is the idle power only if idle() is true.
  std::optional<double> watts;
  std::optional<double> utilization_percent;
  /// The mean power that the energy counter implies, first with no polling between its two reads
  /// and then while power is polled.
  std::optional<double> counter_watts;
  std::optional<double> counter_watts_while_polling;
  /// Whether both of those match `watts`, within the counter's steps.
  std::optional<bool> counter_agrees;
  /// Whether `watts` is too low for any work: a desktop shows utilization even then.
  bool at_idle_power = false;

  bool idle() const { return at_idle_power || utilization_percent < kBusyPercent; }
};

/// Checks the sensor's first device, which takes about 6 s.
Checkup check_sensor(Sensor& sensor, const Env& env);

/// Whether a counter that gave `ratio` times the polled energy over `seconds` agrees with it.
bool counter_agrees(double ratio, double seconds);

/// A card's counter advances in steps about this far apart, so each edge is uncertain by one.
inline constexpr double kCounterStepS = 0.1;

}  // namespace ecocompute
