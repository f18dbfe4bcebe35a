#include "sensor/sensor.hpp"

namespace ecocompute {

std::vector<std::optional<double>> counter_watts(Sensor& sensor, const std::function<void()>& wait,
                                                 const Env& env) {
  env.pause(kSafeReadPauseS);
  std::vector<std::optional<CounterReading>> before;
  for (std::size_t device = 0; device < sensor.device_count(); ++device) {
    before.push_back(sensor.read_counter(device));
  }
  const Stopwatch watch(env.clock());
  wait();
  std::vector<std::optional<double>> watts(before.size());
  for (std::size_t device = 0; device < before.size(); ++device) {
    const auto advance = advance_between(before[device], sensor.read_counter(device));
    if (advance > Joules(0)) watts[device] = advance->value() / watch.seconds();
  }
  return watts;
}

}  // namespace ecocompute
