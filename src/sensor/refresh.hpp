// How often a sensor refreshes its readings, and how a polled trace is corrected for that.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/env.hpp"
#include "model/trace.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

/// The time between refreshes on most cards, which Sensor::lag_s() allows for.
inline constexpr double kUsualRefreshS = 0.1;

/// The times between the changes of one reading.
class ChangeTimes {
 public:
  void saw(double t_s, std::optional<double> value);

  /// The median time between changes. It is absent until there are `least` such times.
  std::optional<double> period_s(std::size_t least = 1) const;

 private:
  std::vector<double> periods_;
  std::optional<double> last_value_, last_change_s_;
};

/// Finds the time between refreshes by watching the first device for 1.7 s at most. It is absent if
/// no reading changed.
std::optional<double> learn_refresh_s(Sensor& sensor, const Env& env);

/// Whether `refresh_s` is clearly slower than the usual one.
inline bool is_slow_refresh(std::optional<double> refresh_s) {
  return refresh_s > 2 * kUsualRefreshS;
}

/// The sensor's lag, given its refresh: a slow one both averages for longer and shows it later.
double lag_with_refresh_s(const Sensor& sensor, std::optional<double> refresh_s);

// Makes each refresh of a sensor weigh the same in a polled trace. Pure functions.
//
// A card holds each reading until its next refresh, 100 ms later. Polling at 16 Hz sees some of
// those readings twice and others once, and the trapezoid weighs them so. A load that keeps step
// with that pattern is then misread by up to a quarter, however long the window. But refreshes come
// like clockwork, so the polls between which the reading changed tell when each one happened.

/// Where the reading changed between two samples, the sample that is nearer to that refresh becomes
/// the time-weighted mean of both readings. The trapezoid then gives the integral of what the
/// sensor showed. Times stay as they are, and so does a trace in which no regular refresh shows.
void weigh_each_refresh_once(std::span<PowerSample> trace);

}  // namespace ecocompute
