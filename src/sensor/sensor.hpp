// Whatever meters energy, behind one interface. One thread at a time may read a sensor.
//
// A read that fails for the moment gives nothing, never zero. One that will not recover, such as
// a card that fell off the bus, throws measurement_failed.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/units.hpp"
#include "model/device.hpp"
#include "model/session.hpp"

namespace ecocompute {

/// How many processes use a card. A desktop counts as drawing, and an engine or a video encoder as
/// computing.
struct CardProcesses {
  unsigned computing = 0;
  unsigned drawing = 0;
};

struct DeviceState {
  std::optional<double> temperature_c;
  std::optional<double> utilization_percent;
  Clocks clocks;
  bool power_capped = false;
  bool throttled = false;
  std::optional<double> power_limit_w;
  /// Sensor::read_state leaves these two empty. A caller that reads them at the same moment sets
  /// them.
  std::optional<double> watts;
  CardProcesses processes;
};

struct CounterReading {
  Joules total;
  /// How often the counter has lost count. Only readings with the same number may be subtracted.
  int breaks = 0;
  /// The totals of counters that are reported separately, such as "dram", by name.
  std::map<std::string, Joules> others;
};

/// The energy between two readings. It is absent unless both exist and the counter kept count
/// between them.
inline std::optional<Joules> advance_between(const std::optional<CounterReading>& start,
                                             const std::optional<CounterReading>& end) {
  if (!start || !end || start->breaks != end->breaks) return std::nullopt;
  return end->total - start->total;
}

/// From this utilization on, a card is in use.
inline constexpr double kBusyPercent = 10;

/// A safe pause between reads. Reads that are under 50 ms apart can fail for that reason alone.
inline constexpr double kSafeReadPauseS = 0.06;

/// How long a reading that is a mean over the last second still holds what came before: the mean,
/// one refresh and a margin. Utilization lags as long.
inline constexpr double kOneSecondMeanLag = 1.2;

class Sensor {
 public:
  Sensor(const Sensor&) = delete;
  Sensor& operator=(const Sensor&) = delete;
  virtual ~Sensor() = default;

  const SensorInfo& info() const { return info_; }
  std::size_t device_count() const { return info_.devices.size(); }
  /// What weakens this sensor's figures, found while opening it.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Whether energy is the integral of read_watts(); else it is the advance of read_counter().
  virtual bool polled() const = 0;
  /// Seconds after a change of load until readings hold the new load alone.
  virtual double lag_s() const = 0;

  virtual std::optional<double> read_watts(std::size_t /*device*/) { return std::nullopt; }
  virtual std::optional<CounterReading> read_counter(std::size_t /*device*/) {
    return std::nullopt;
  }
  virtual DeviceState read_state(std::size_t /*device*/) { return {}; }
  /// The counts are zero where the card cannot list its processes. Never call this inside a
  /// measurement window, since it can stall the engine.
  virtual CardProcesses read_processes(std::size_t /*device*/) { return {}; }
  /// Called at the sample rate, for counters that wrap unless someone keeps reading them.
  virtual void keep_count() {}
  /// Why a counter of this kind loses count, and the remedy.
  virtual std::string counter_break_cause() const { return "it was reset"; }

  /// What to do about reads that failed.
  virtual std::string gap_remedy() const {
    return "Use a --sample-rate from 12 to 20, stop other programs that poll the card or load the "
           "machine, or try --sensor nvml-counter.";
  }
  /// The memory that holds a model whose work this device's reading covers in full. Nothing if it
  /// is unknown, or is shared with the host.
  virtual std::optional<std::int64_t> own_memory_bytes(std::size_t device) const {
    return info_.devices[device].memory_bytes;
  }

  /// These four are for a meter whose pace shows only under load. They may be called while a
  /// sampler reads. After load_begins(), has_caught_up() tells whether the reading has settled.
  virtual void load_begins() {}
  virtual bool has_caught_up() { return true; }
  virtual std::optional<double> refresh_s() const { return std::nullopt; }
  /// How long its reading takes to follow a step in the load.
  virtual double rise_s() const { return 0; }
  /// A window must hold ten refreshes, so that its two edges hardly count.
  double shortest_window_s() const { return 10 * refresh_s().value_or(0); }

  /// The environment variables that keep an engine on the metered devices.
  virtual std::map<std::string, std::string> confinement() const { return {}; }

 protected:
  Sensor() = default;

  SensorInfo info_;
  std::vector<std::string> warnings_;
};

// Mean power from a sensor's counters alone.

/// For each device, the mean power while `wait` runs; nothing where the counter cannot tell.
std::vector<std::optional<double>> counter_watts(Sensor& sensor, const std::function<void()>& wait,
                                                 const Env& env);

}  // namespace ecocompute
