#include "sensor/refresh.hpp"

#include "stats/summary.hpp"

namespace ecocompute {

void ChangeTimes::saw(double t_s, std::optional<double> value) {
  if (!value) return;
  if (last_value_ && value != last_value_) {
    if (last_change_s_) periods_.push_back(t_s - *last_change_s_);
    last_change_s_ = t_s;
  }
  last_value_ = value;
}

std::optional<double> ChangeTimes::period_s(std::size_t least) const {
  if (periods_.size() < least) return std::nullopt;
  return median(periods_);
}

std::optional<double> learn_refresh_s(Sensor& sensor, Clock& clock) {
  constexpr double longest_s = 1.7;
  constexpr std::size_t enough = 5;
  ChangeTimes power;
  ChangeTimes counter;
  const ChangeTimes& metered = sensor.polled() ? power : counter;
  const double start_s = clock.now();
  while (!metered.period_s(enough) && clock.now() - start_s < longest_s) {
    clock.pause(kQuietS);
    if (sensor.polled()) power.saw(clock.now(), sensor.read_watts(0));
    if (const auto reading = sensor.read_counter(0)) {
      counter.saw(clock.now(), reading->total.value());
    }
  }
  // Steady power may read the same throughout, but a counter moves at every refresh.
  return power.period_s(2) ? power.period_s() : counter.period_s();
}

double lag_with_refresh_s(const Sensor& sensor, std::optional<double> refresh_s) {
  return sensor.lag_s() + (is_slow_refresh(refresh_s) ? 2 * (*refresh_s - kUsualRefreshS) : 0);
}

}  // namespace ecocompute
