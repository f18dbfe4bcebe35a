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

std::optional<double> learn_refresh_s(Sensor& sensor, const Env& env) {
  constexpr double longest_s = 1.7;
  constexpr std::size_t enough = 5;
  ChangeTimes power;
  ChangeTimes counter;
  const ChangeTimes& metered = sensor.polled() ? power : counter;
  const Stopwatch watch(env.clock());
  while (!metered.period_s(enough) && watch.seconds() < longest_s) {
    env.pause(kQuietS);
    if (sensor.polled()) power.saw(watch.seconds(), sensor.read_watts(0));
    if (const auto reading = sensor.read_counter(0)) {
      counter.saw(watch.seconds(), reading->total.value());
    }
  }
  // Steady power may read the same throughout, but a counter moves at every refresh.
  return power.period_s(2) ? power.period_s() : counter.period_s();
}

double lag_with_refresh_s(const Sensor& sensor, std::optional<double> refresh_s) {
  return sensor.lag_s() + (is_slow_refresh(refresh_s) ? 2 * (*refresh_s - kUsualRefreshS) : 0);
}

}  // namespace ecocompute
