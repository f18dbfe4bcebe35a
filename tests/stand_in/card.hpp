// One simulated card at one moment: what its sensors show, given the script's true power.
// defaults.txt lists the settings.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "settings.hpp"

namespace stand_in {

/// What reading a card does to it. Each process has its own.
struct ReadHistory {
  double last_power_read = 0;
  long power_reads = 0;
  double last_sensor_read = 0;
  double counter_since = 0;
  double counter_lost_joules = 0;
  double counter_joules = 0;
};

class Card {
 public:
  Card(const Settings& settings, ReadHistory& history, int index, double now)
      : settings_(settings), history_(history), index_(index), now_(now) {}

  int index() const { return index_; }
  double number(std::string_view key) const { return settings_.number(index_, key, now_); }
  std::string text(std::string_view key) const { return settings_.text(index_, key, now_); }
  bool loaded() const { return loaded_at(now_); }

  /// The mean over the `window_s` that ended at the last refresh.
  double read_watts(double window_s);
  /// Counts a power read, and says whether the script spoils it.
  bool power_read_glitches();
  double read_counter_joules();
  double utilization() const;
  double temperature_c() const;
  double sm_mhz() const;
  double power_limit_w() const;
  /// The energy that the card really used.
  double joules_between(double from, double to) const;

 private:
  bool loaded_at(double time) const { return settings_.number(index_, "watts", time) > 0; }
  double watts_at(double time) const;
  /// A reading that the script gives outright.
  std::optional<double> shown(std::string_view key) const;
  /// Up to that setting to each side, and new at each refresh.
  double noise(std::string_view key) const;
  double smoothed_watts(double time_constant_s) const;
  double last_refresh() const;
  void disturb_counter();
  /// Calls `visit(start, seconds)` for each stretch of constant power.
  template <typename Visit>
  void for_each_stretch(double from, double to, Visit visit) const;

  const Settings& settings_;
  ReadHistory& history_;
  int index_;
  double now_;
};

}  // namespace stand_in
