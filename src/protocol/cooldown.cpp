#include "protocol/cooldown.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "protocol/idle.hpp"
#include "sensor/counter_watts.hpp"
#include "sensor/refresh.hpp"

namespace ecocompute {
namespace {

constexpr double kLookPeriod = 0.1;
/// Above this, a card that looks still may only be cooling slowly.
constexpr double kWarmC = 50;
constexpr double kLongestSettlingS = 15;

std::string describe_neighbour(const Device& card, const CardLevel& work) {
  const auto& percent = work.utilization_percent;
  return fmt::format("{} was already {}busy{} before the model loaded", card.name,
                     percent ? fmt::format("{:.0f}% ", *percent) : "",
                     work.watts ? fmt::format(", at {:.0f} W,", *work.watts) : "");
}

}  // namespace

StateReading Cooldown::read_states() {
  StateReading reading{.t_s = env_.clock().now()};
  for (std::size_t device = 0; device < sensor_.device_count(); ++device) {
    reading.devices.push_back(sensor_.read_state(device));
  }
  return reading;
}

void Cooldown::look() {
  const std::size_t count = sensor_.device_count();
  std::vector<std::optional<double>> watts;
  if (sensor_.polled() || count == 0) {
    env_.pause(kLookPeriod);
    for (std::size_t i = 0; i < count; ++i) watts.push_back(sensor_.read_watts(i));
  } else {
    watts = counter_watts(sensor_, [&] { env_.pause(1); }, env_);
  }
  StateReading reading = read_states();
  for (std::size_t device = 0; device < count; ++device) {
    reading.devices[device].watts = watts[device];
    reading.devices[device].processes = sensor_.read_processes(device);
  }
  looks_.push_back(std::move(reading));
}

/// With no idle temperature to go by, a cool card that lost a degree at most is taken to be there.
std::optional<bool> Cooldown::is_cool_at_first(const Status& status) const {
  const auto now_c = looks_.back().temperature_c();
  if (!now_c) return std::nullopt;
  status(fmt::format("finding the idle temperature, now {:.0f} °C", *now_c));
  const bool still = *now_c <= kWarmC && looks_.front().temperature_c() <= *now_c + 1;
  return still || cooling_has_ended(looks_);
}

std::optional<bool> Cooldown::is_back_at_idle(const Status& status) const {
  // One failed read does not make a card that has no thermometer.
  std::optional<double> now_c;
  for (const StateReading& reading : last_seconds(looks_, 1)) {
    if (reading.temperature_c()) now_c = reading.temperature_c();
  }
  if (now_c) {
    status(fmt::format("cooling from {:.0f} °C{}", *now_c,
                       idle_c_ ? fmt::format(" to {:.0f} °C", *idle_c_ + kIdleMarginC) : ""));
    return (idle_c_ && *now_c <= *idle_c_ + kIdleMarginC) || cooling_has_ended(looks_);
  }
  status("cooling down");
  if (idle_.empty()) return std::nullopt;
  if (seconds_spanned(looks_) >= kLingerS && power_has_settled(looks_)) return true;
  for (std::size_t device = 0; device < idle_.size(); ++device) {
    const DeviceState& state = looks_.back().devices[device];
    const auto& watts = state.watts;
    if (!watts && state.utilization_percent == 0.0) continue;  // asleep
    if (!watts || !idle_[device].watts || is_raised(*watts, *idle_[device].watts)) return false;
  }
  return true;
}

void Cooldown::cool_down(const Status& status, BeforeRun& before) {
  const bool first = !load_ended_s_;
  const Stopwatch waited(env_.clock());
  if (!first) env_.pause(std::min(limit_s_, lag_with_refresh_s(sensor_, refresh_s_)));
  const auto is_over = [&] {
    return first ? before.reached_idle != false && waited.seconds() >= kLingerS
                 : before.reached_idle == true;
  };
  do {
    look();
    before.reached_idle = first ? is_cool_at_first(status) : is_back_at_idle(status);
  } while (!is_over() && waited.seconds() < limit_s_);
  before.waited_s = std::min(waited.seconds(), limit_s_);
  // Idle itself drifts. Where cooling ended is what the next cooldown can reach.
  if (cooling_has_ended(looks_)) idle_c_ = looks_.back().temperature_c();
}

/// This waits even with --cooldown 0: the engine has just described itself, and may have opened the
/// card.
void Cooldown::wait_for_idle_power(const Status& status) {
  const auto is_over = [&] {
    const double watched_s = seconds_spanned(looks_);
    if (!sensor_.info().meters_gpu() || watched_s >= kLongestSettlingS) return true;
    for (std::size_t device = 0; device < sensor_.device_count(); ++device) {
      const bool raised = std::ranges::any_of(looks_, [&](const StateReading& reading) {
        return may_be_lingering(sensor_.info().devices[device], level_of({&reading, 1}, device));
      });
      if (watched_s < (raised ? kLingerS : 2.5 * kLookPeriod)) return false;
    }
    return power_has_settled(looks_);
  };
  do {
    status("finding the idle power");
    look();
  } while (!is_over());
}

std::optional<CardLevel> Cooldown::quiet_level(std::size_t device) const {
  if (idle_.empty() || !is_quiet(sensor_.info().devices[device], idle_[device], {})) return {};
  return idle_[device];
}

void Cooldown::find_other_work() {
  if (!sensor_.info().meters_gpu()) return;
  const auto before = other_work_;
  other_work_.resize(sensor_.device_count());
  // New work must outlast what our own run leaves behind, or be taken for a blip.
  const auto is_unsettled = [&](std::size_t device) {
    const auto& now = other_work_[device];
    if (!now) return false;
    const bool known = !before.empty() && before[device] &&
                       !is_raised(now->watts.value_or(0), before[device]->watts.value_or(0));
    return !known && seconds_spanned(looks_) < kLingerS;
  };
  if (looks_.empty()) look();
  for (bool unsettled = true; unsettled;) {
    unsettled = false;
    for (std::size_t device = 0; device < other_work_.size(); ++device) {
      other_work_[device] =
          other_work(sensor_.info().devices[device], looks_, device, quiet_level(device));
      unsettled = unsettled || is_unsettled(device);
    }
    if (unsettled) look();
  }
}

/// Idle is the lowest level seen so far, since whatever else a card does only adds to it.
void Cooldown::learn_idle() {
  const bool first = idle_.empty();
  idle_.resize(sensor_.device_count());
  for (std::size_t device = 0; device < idle_.size(); ++device) {
    CardLevel level = level_of(last_seconds(looks_, 1), device);
    const auto& known_w = idle_[device].watts;
    if (!first && !(level.watts && known_w && is_raised(*known_w, *level.watts))) continue;
    // A desktop's utilization comes and goes, so its peak needs a longer look.
    level.peak_utilization_percent =
        level_of(last_seconds(looks_, first ? 5 : 1), device).peak_utilization_percent;
    idle_[device] = level;
  }
  const auto now_c = looks_.back().temperature_c();
  if (first || (now_c && now_c < idle_c_)) idle_c_ = now_c;
}

BeforeRun Cooldown::before_run(const Status& status) {
  const bool first = !load_ended_s_;
  looks_.clear();
  if (first && sensor_.info().meters_gpu()) {
    look();  // shows whether power is still falling
    refresh_s_ = learn_refresh_s(sensor_, env_);
  }
  BeforeRun before{.refresh_s = refresh_s_};
  if (limit_s_ > 0) cool_down(status, before);
  if (first && sensor_.device_count() > 0) wait_for_idle_power(status);
  // Without a cooldown our own load is still in the readings, so what was last found stands.
  if (!looks_.empty() || (!first && env_.clock().now() - *load_ended_s_ >= kOneSecondMeanLag)) {
    find_other_work();
  }
  if (!looks_.empty()) learn_idle();

  before.other_work = other_work_;
  for (std::size_t device = 0; device < other_work_.size(); ++device) {
    if (!other_work_[device] || before.neighbour) continue;
    before.neighbour = describe_neighbour(sensor_.info().devices[device], *other_work_[device]);
  }
  before.state = read_states();
  return before;
}

}  // namespace ecocompute
