#include "protocol/rest.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/interrupt.hpp"
#include "sensor/counter_watts.hpp"

namespace ecocompute {
namespace {

constexpr double kLookPeriod = 0.1;
constexpr double kIdleMarginC = 2;
/// A card whose temperature has not fallen for this long is taken to be at idle. The last degrees
/// go slowly, so one that is warm, or was seen cooling, is watched for longer.
constexpr double kStillSeconds = 3;
constexpr double kStillSecondsIfWarm = 10;
constexpr double kWarmC = 50;
/// Longer than utilization lags, so that neither our own load nor a blip counts as a neighbour.
constexpr double kBusySeconds = 2;

std::optional<double> sum_if_all_known(const std::vector<std::optional<double>>& values) {
  std::optional<double> sum;
  for (const auto& value : values) {
    if (!value) return std::nullopt;
    sum = sum.value_or(0) + *value;
  }
  return sum;
}

}  // namespace

StateReading Rest::read_states() {
  StateReading reading;
  for (std::size_t device = 0; device < sensor_.device_count(); ++device) {
    reading.devices.push_back(sensor_.read_state(device));
  }
  return reading;
}

std::vector<std::optional<double>> Rest::read_idle_watts() {
  const std::size_t count = sensor_.device_count();
  std::vector<std::optional<double>> watts(count);
  if (count == 0) return watts;
  if (!sensor_.polled()) return counter_watts(sensor_, [] { pause_for(1); });
  for (int look = 0; look < 3; ++look) {
    pause_for(kQuietS);
    for (std::size_t device = 0; device < count; ++device) {
      const auto now = sensor_.read_watts(device);
      if (now && (!watts[device] || now < watts[device])) watts[device] = now;
    }
  }
  return watts;
}

void Rest::learn_idle() {
  const auto watts = read_idle_watts();
  const StateReading state = read_states();
  idle_c_ = state.temperature_c();
  idle_.clear();
  for (std::size_t device = 0; device < watts.size(); ++device) {
    idle_.push_back({watts[device], state.devices[device].utilization_percent});
  }
}

std::optional<double> Rest::idle_watts() const {
  std::vector<std::optional<double>> watts;
  for (const IdleDevice& device : idle_) watts.push_back(device.watts);
  return sum_if_all_known(watts);
}

std::optional<bool> Rest::wait_until_cooling_stops(const Status& status) {
  const Stopwatch waited;
  Stopwatch still;
  std::optional<double> lowest = read_states().temperature_c();
  if (!lowest) {
    pause_for(std::min(limit_s_, kOneSecondMeanLag));
    return std::nullopt;
  }
  bool fell = false;
  const auto settled = [&] {
    return still.seconds() >= (fell || lowest > kWarmC ? kStillSecondsIfWarm : kStillSeconds);
  };
  while (!settled() && waited.seconds() < limit_s_) {
    status(fmt::format("finding the idle temperature, now {:.0f} °C", *lowest));
    pause_for(std::min(kLookPeriod, limit_s_ - waited.seconds()));
    if (const auto now = read_states().temperature_c(); now && now < lowest) {
      lowest = now;
      still = {};
      fell = true;
    }
  }
  return !fell || settled();
}

std::optional<bool> Rest::is_back_at_idle(const Status& status) {
  if (const auto now = read_states().temperature_c(); now && idle_c_) {
    status(fmt::format("cooling from {:.0f} °C to {:.0f} °C", *now, *idle_c_ + kIdleMarginC));
    return *now <= *idle_c_ + kIdleMarginC;
  }
  status("cooling down");
  const auto idle = idle_watts();
  if (!idle) return std::nullopt;
  const auto now = sum_if_all_known(read_idle_watts());
  return now && *now <= *idle * 1.1 + 3;
}

std::optional<bool> Rest::cool_down(const Status& status) {
  const Stopwatch waited;
  pause_for(std::min(limit_s_, sensor_.lag_s()));
  std::optional<bool> at_idle = is_back_at_idle(status);
  while (at_idle != true && waited.seconds() < limit_s_) {
    pause_for(std::min(kLookPeriod, limit_s_ - waited.seconds()));
    at_idle = is_back_at_idle(status);
  }
  return at_idle;
}

std::optional<std::string> Rest::find_neighbour() {
  // Without a cooldown there is no time to let our own load leave the sensor's window.
  if (limit_s_ == 0 && since_load_ && since_load_->seconds() < kOneSecondMeanLag) {
    return std::nullopt;
  }
  const Stopwatch watched;
  while (true) {
    const std::vector<DeviceState> states = read_states().devices;
    const auto busiest = std::ranges::max_element(states, {}, &DeviceState::utilization_percent);
    if (busiest == states.end() || busiest->utilization_percent < kBusyPercent) return std::nullopt;
    if (had_neighbour_ || watched.seconds() >= kBusySeconds) {
      had_neighbour_ = true;
      return fmt::format("{} was already {:.0f}% busy before the model loaded",
                         sensor_.info().devices.at(busiest - states.begin()).name,
                         busiest->utilization_percent.value_or(0));
    }
    pause_for(kLookPeriod);
  }
}

Rested Rest::before_run(const Status& status) {
  Rested rested;
  const bool first = !since_load_;
  if (limit_s_ > 0) {
    const Stopwatch waited;
    rested.reached_idle = first ? wait_until_cooling_stops(status) : cool_down(status);
    rested.waited_s = std::min(waited.seconds(), limit_s_);
  }
  rested.neighbour = find_neighbour();
  if (first) learn_idle();
  const auto busy = [](const IdleDevice& idle) { return idle.utilization_percent >= kBusyPercent; };
  // Utilization lags, so work that had only just begun shows now, and has spoilt the idle reading.
  if (first && !rested.neighbour && std::ranges::any_of(idle_, busy)) {
    rested.neighbour = find_neighbour();
    learn_idle();
  }
  rested.state = read_states();
  return rested;
}

}  // namespace ecocompute
