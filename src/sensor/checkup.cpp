#include "sensor/checkup.hpp"

#include <cmath>
#include <vector>

#include "analysis/statistics.hpp"
#include "model/device.hpp"
#include "model/plan.hpp"
#include "sensor/refresh.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {
namespace {

constexpr double kCheckupWatchS = 2;
constexpr double kRefreshWatchS = 1.5;

std::optional<double> median_if_any(const std::vector<double>& values) {
  return values.empty() ? std::nullopt : std::optional(median(values));
}

/// Times each reading and notes when its value changes.
class Watcher {
 public:
  explicit Watcher(const Clock& clock) : clock_(clock) {}

  void look(const auto& read) {
    const double before_s = clock_.seconds();
    const std::optional<double> value = read();
    if (!value) return;
    costs_.push_back(clock_.seconds() - before_s);
    changes_.saw(before_s, value);
    values_.push_back(*value);
  }

  std::optional<double> cost_s() const { return median_if_any(costs_); }
  std::optional<double> value() const { return median_if_any(values_); }
  std::optional<double> period_s() const { return changes_.period_s(); }

 private:
  Stopwatch clock_;
  std::vector<double> costs_, values_;
  ChangeTimes changes_;
};

}  // namespace

bool counter_agrees(double ratio, double seconds) {
  return std::abs(ratio - 1) <= 0.05 + 2 * kCounterStepS / seconds;
}

Checkup check_sensor(Sensor& sensor, const Env& env) {
  const auto read_watts = [&] { return sensor.read_watts(0); };
  const auto read_joules = [&]() -> std::optional<double> {
    const auto reading = sensor.read_counter(0);
    return reading ? std::optional(reading->total.value()) : std::nullopt;
  };
  Checkup checkup{.utilization_percent = sensor.read_state(0).utilization_percent};

  // Gentlest first: polling can disturb the counter, and fast polling can fail reads.
  checkup.counter_watts = counter_watts(sensor, [&] { env.pause(kCheckupWatchS); }, env)[0];
  Watcher paced(env.clock());
  if (sensor.polled()) {
    checkup.counter_watts_while_polling = counter_watts(
        sensor,
        [&] {
          for (const Stopwatch watch(env.clock()); watch.seconds() < kCheckupWatchS;) {
            env.pause(1 / Plan().sample_rate);
            paced.look(read_watts);
          }
          env.pause(kSafeReadPauseS);
        },
        env)[0];
  }
  Watcher power(env.clock());
  Watcher counter(env.clock());
  for (const Stopwatch watch(env.clock()); watch.seconds() < kRefreshWatchS; env.pause(0.002)) {
    if (sensor.polled()) power.look(read_watts);
    counter.look(read_joules);
  }

  // Steady power may read the same twice, but a counter moves at every refresh.
  checkup.refresh_period_s = counter.period_s() ? counter.period_s() : power.period_s();
  checkup.power_call_s = paced.cost_s();
  checkup.counter_call_s = counter.cost_s();
  checkup.watts = sensor.polled() ? paced.value() : checkup.counter_watts;
  checkup.at_idle_power =
      checkup.watts && *checkup.watts <= idle_ceiling_w(sensor.info().devices.at(0));
  if (checkup.watts && checkup.counter_watts && checkup.counter_watts_while_polling) {
    checkup.counter_agrees =
        counter_agrees(*checkup.counter_watts / *checkup.watts, kCheckupWatchS) &&
        counter_agrees(*checkup.counter_watts_while_polling / *checkup.watts, kCheckupWatchS);
  }
  return checkup;
}

}  // namespace ecocompute
