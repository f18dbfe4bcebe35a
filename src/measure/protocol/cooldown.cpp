#include "measure/protocol/cooldown.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "analysis/statistics.hpp"
#include "model/device.hpp"
#include "sensor/refresh.hpp"
#include "sensor/sensor.hpp"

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
        return may_be_lingering(sensor_.info().devices[device],
                                summarize_readings({&reading, 1}, device));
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
    CardLevel level = summarize_readings(last_seconds(looks_, 1), device);
    const auto& known_w = idle_[device].watts;
    if (!first && !(level.watts && known_w && is_raised(*known_w, *level.watts))) continue;
    // A desktop's utilization comes and goes, so its peak needs a longer look.
    level.peak_utilization_percent =
        summarize_readings(last_seconds(looks_, first ? 5 : 1), device).peak_utilization_percent;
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

double seconds_spanned(Readings readings) { return readings.back().t_s - readings.front().t_s; }

Readings last_seconds(Readings readings, double seconds) {
  return {std::ranges::lower_bound(readings, readings.back().t_s - seconds, {}, &StateReading::t_s),
          readings.end()};
}

CardLevel summarize_readings(Readings readings, std::size_t device) {
  std::vector<double> watts, percents, clocks;
  for (const StateReading& reading : readings) {
    const DeviceState& state = reading.devices[device];
    if (state.watts) watts.push_back(*state.watts);
    if (state.utilization_percent) percents.push_back(*state.utilization_percent);
    if (state.clocks.sm_mhz) clocks.push_back(*state.clocks.sm_mhz);
  }
  CardLevel level{.processes = readings.back().devices[device].processes};
  if (!watts.empty()) level.watts = median(watts);
  if (!clocks.empty()) level.sm_mhz = median(clocks);
  if (!percents.empty()) {
    level.utilization_percent = mean(percents);
    level.median_utilization_percent = median(percents);
    level.peak_utilization_percent = std::ranges::max(percents);
  }
  return level;
}

bool power_has_settled(Readings readings) {
  const Readings recent = last_seconds(readings, 3);
  for (std::size_t device = 0; device < recent.back().devices.size(); ++device) {
    const auto then = recent.front().devices[device].watts;
    const auto now = summarize_readings(last_seconds(recent, 0.25), device).watts;
    if (then && now && is_raised(*then, *now)) return false;
  }
  return true;
}

bool may_be_lingering(const Device& card, const CardLevel& level) {
  return level.watts > idle_ceiling_w(card) || level.sm_mhz > kWorkingMhz;
}

bool cooling_has_ended(Readings readings) {
  std::optional<double> lowest_c;
  double fell_at_s = readings.front().t_s;
  double last_degree_s = 0;
  for (const StateReading& reading : readings) {
    const auto now_c = reading.temperature_c();
    if (!now_c || (lowest_c && now_c >= lowest_c)) continue;
    last_degree_s = reading.t_s - fell_at_s;
    fell_at_s = reading.t_s;
    lowest_c = now_c;
  }
  // The chip cools within seconds and its heat sink slowly: the last degrees take 11 to 24 s each.
  return readings.back().t_s - fell_at_s >= std::clamp(8 * last_degree_s, 12.0, 30.0);
}

bool is_quiet(const Device& card, const CardLevel& level, const std::optional<CardLevel>& idle) {
  const bool comparable = level.watts && idle && idle->watts;
  if (comparable && !is_raised(*level.watts, *idle->watts)) return true;
  const bool at_idle_clocks = level.sm_mhz && *level.sm_mhz < kWorkingMhz;
  const bool plainly_works =
      level.sm_mhz ? !at_idle_clocks && level.utilization_percent >= 20
                   : level.processes.computing > 0 && level.utilization_percent > kDesktopPercent;
  if (plainly_works) return false;
  // Many screens raise a desktop's power, but not its clocks.
  const bool like_a_desktop =
      !comparable && at_idle_clocks && level.utilization_percent <= kDesktopPercent;
  if (level.watts && *level.watts <= (like_a_desktop ? 1.25 : 1) * idle_ceiling_w(card))
    return true;
  // Raised power alone may be an open context, which does no work. A desktop adds 2 to 4% to that.
  if (level.utilization_percent) return *level.utilization_percent < 5;
  return !comparable && level.processes.computing == 0;
}

std::optional<CardLevel> other_work(const Device& card, Readings readings, std::size_t device,
                                    const std::optional<CardLevel>& idle) {
  const CardLevel now = summarize_readings(last_seconds(readings, 1), device);
  if (!is_quiet(card, now, idle)) return now;

  // What our own run leaves behind only falls, so power that rises again is someone else's.
  const Readings recent = last_seconds(readings, 10);
  std::vector<StateReading> bursts;
  double burst_s = 0;
  double lowest_w = HUGE_VAL;
  for (std::size_t i = 1; i < recent.size(); ++i) {
    lowest_w = std::min(lowest_w, recent[i - 1].devices[device].watts.value_or(HUGE_VAL));
    const CardLevel level = summarize_readings(recent.subspan(i, 1), device);
    if (!level.watts || !is_raised(*level.watts, lowest_w) || is_quiet(card, level, idle)) continue;
    bursts.push_back(recent[i]);
    burst_s += recent[i].t_s - recent[i - 1].t_s;
  }
  return burst_s >= 2 ? std::optional(summarize_readings(bursts, device)) : std::nullopt;
}

}  // namespace ecocompute
