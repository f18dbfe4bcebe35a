// The card between runs: what idle looks like, cooling down to it, and who else is using it.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "sensor/sampling.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

/// What a device shows at idle, before any model is loaded.
struct IdleDevice {
  std::optional<double> watts;
  std::optional<double> utilization_percent;
  std::optional<double> peak_utilization_percent;
  std::optional<double> sm_mhz;
  CardProcesses processes;
  std::optional<double> median_utilization_percent;
};

/// The same figures, of any stretch of time.
using CardLevel = IdleDevice;

struct BeforeRun {
  double waited_s = 0;
  /// Whether the card cooled to idle; absent if there was no cooldown, or no signal to tell idle
  /// by.
  std::optional<bool> reached_idle;
  /// The devices' states after the wait, before the model is loaded.
  StateReading state;
  /// Evidence that someone else is using a card.
  std::optional<std::string> neighbour;
  /// For each device, what it showed while someone else used it.
  std::vector<std::optional<CardLevel>> other_work;
  /// How often the sensor's reading changes, if that could be seen.
  std::optional<double> refresh_s;
};

class Cooldown {
 public:
  using Status = std::function<void(const std::string&)>;

  /// `limit_s` is the longest cooldown; 0 skips it.
  Cooldown(Sensor& sensor, double limit_s, const Env& env)
      : sensor_(sensor), limit_s_(limit_s), env_(env) {}

  /// The first call also learns what idle is, waiting while a warm card is still cooling.
  BeforeRun before_run(const Status& status);
  void after_run() { load_ended_s_ = env_.clock().now(); }

  /// The idle level of each device, known once before_run() has returned.
  const std::vector<IdleDevice>& idle() const { return idle_; }

 private:
  StateReading read_states();
  /// Waits a moment, and adds what the devices show to `looks_`.
  void look();
  std::optional<bool> is_cool_at_first(const Status& status) const;
  std::optional<bool> is_back_at_idle(const Status& status) const;
  void cool_down(const Status& status, BeforeRun& before);
  void wait_for_idle_power(const Status& status);
  std::optional<CardLevel> quiet_level(std::size_t device) const;
  void find_other_work();
  void learn_idle();

  Sensor& sensor_;
  double limit_s_;
  Env env_;
  /// The readings taken since the present cooldown began.
  std::vector<StateReading> looks_;
  std::vector<IdleDevice> idle_;
  std::optional<double> idle_c_;
  std::optional<double> refresh_s_;
  std::vector<std::optional<CardLevel>> other_work_;
  /// When the last run ended; absent until the first has.
  std::optional<double> load_ended_s_;
};

// What the readings of a card between runs say. These are pure functions; Cooldown does the
// waiting.
//
// Readings are in ascending time, and never empty. A signal that a card does not give is ignored.

using Readings = std::span<const StateReading>;

/// Power stays raised for 2 s after work, and takes up to this long to reach idle.
inline constexpr double kLingerS = 7;
/// A card that does nothing reads 0%, and 1 or 2% now and then.
inline constexpr double kStrayPercent = 3;
/// Cards idle at 140 to 600 MHz. An open context holds them above this, as work does.
inline constexpr double kWorkingMhz = 900;
/// A cooldown ends this near the idle temperature.
inline constexpr double kIdleMarginC = 2;

/// Whether `watts` is more than noise and warmth above `idle_watts`.
inline bool is_raised(double watts, double idle_watts) {
  return watts > idle_watts + std::max(3.0, 0.1 * idle_watts);
}

double seconds_spanned(Readings readings);
Readings last_seconds(Readings readings, double seconds);

/// Medians of power and clock, and the mean, median and peak of utilization.
CardLevel summarize_readings(Readings readings, std::size_t device);

/// Whether no device's power has fallen for 3 s, or since the readings began.
bool power_has_settled(Readings readings);

/// Whether power or clocks are higher than a card's that has been left alone.
bool may_be_lingering(const Device& card, const CardLevel& level);

/// Whether the temperature has stood still for longer than its next degree should take.
bool cooling_has_ended(Readings readings);

/// Whether nothing works on the card. `idle` is what it showed when last seen quiet, if it was.
bool is_quiet(const Device& card, const CardLevel& level, const std::optional<CardLevel>& idle);

/// What the card shows while someone else works on it: now, or in bursts in the last 10 s.
std::optional<CardLevel> other_work(const Device& card, Readings readings, std::size_t device,
                                    const std::optional<CardLevel>& idle);

}  // namespace ecocompute
