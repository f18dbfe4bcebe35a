// The card between runs: what idle looks like, cooling down to it, and who else is using it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/clock.hpp"
#include "sensor/recording.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

/// A device before our first load.
struct IdleDevice {
  std::optional<double> watts;
  std::optional<double> utilization_percent;
};

struct Rested {
  double waited_s = 0;
  /// Absent if there was no cooldown, or nothing to tell idle by.
  std::optional<bool> reached_idle;
  /// After the wait, before loading.
  StateReading state;
  /// Evidence that someone else is using a card.
  std::optional<std::string> neighbour;
};

class Rest {
 public:
  using Status = std::function<void(const std::string&)>;

  /// `limit_s` is the longest cooldown; 0 skips it.
  Rest(Sensor& sensor, double limit_s) : sensor_(sensor), limit_s_(limit_s) {}

  /// The first call also learns what idle is, waiting while a warm card is still cooling.
  Rested before_run(const Status& status);
  void after_run() { since_load_.emplace(); }

  /// One for each device, once before_run() has returned.
  const std::vector<IdleDevice>& idle() const { return idle_; }
  std::optional<double> idle_watts() const;

 private:
  StateReading read_states();
  std::vector<std::optional<double>> read_idle_watts();
  void learn_idle();
  std::optional<bool> wait_until_cooling_stops(const Status& status);
  std::optional<bool> cool_down(const Status& status);
  std::optional<bool> is_back_at_idle(const Status& status);
  std::optional<std::string> find_neighbour();

  Sensor& sensor_;
  double limit_s_;
  std::vector<IdleDevice> idle_;
  std::optional<double> idle_c_;
  /// Absent until our first load.
  std::optional<Stopwatch> since_load_;
  bool had_neighbour_ = false;
};

}  // namespace ecocompute
