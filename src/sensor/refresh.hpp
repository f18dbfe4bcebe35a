// How often a sensor refreshes its readings, and how a polled trace is corrected for that.
#pragma once

#include <optional>
#include <vector>

#include "io/env.hpp"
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

}  // namespace ecocompute
