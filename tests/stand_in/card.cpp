#include "card.hpp"

#include <algorithm>
#include <cmath>

namespace stand_in {

template <typename Visit>
void Card::for_each_stretch(double from, double to, Visit visit) const {
  while (from < to) {
    const double end = std::min({to, settings_.next_change(index_, "watts", from),
                                 settings_.next_change(index_, "idle_watts", from)});
    visit(from, end - from);
    from = end;
  }
}

double Card::watts_at(double time) const {
  return settings_.number(index_, loaded_at(time) ? "watts" : "idle_watts", time);
}

double Card::last_refresh() const {
  const double period = number("refresh_s");
  return period > 0 ? std::floor(now_ / period) * period : now_;
}

double Card::joules_between(double from, double to) const {
  double joules = 0;
  for_each_stretch(from, to,
                   [&](double start, double seconds) { joules += watts_at(start) * seconds; });
  return joules;
}

void Card::disturb_counter() {
  if (const double since = number("counter_since"); since != history_.counter_since) {
    history_.counter_since = since;
    history_.counter_joules = history_.counter_lost_joules = 0;
  }
  const double lost_s = std::min(number("counter_loss_s"), now_ - history_.last_sensor_read);
  history_.counter_lost_joules += lost_s * watts_at(now_);
  history_.last_sensor_read = now_;
}

double Card::read_watts(double window_s) {
  disturb_counter();
  const double end = last_refresh();
  return window_s > 0 ? joules_between(end - window_s, end) / window_s : watts_at(end);
}

bool Card::power_read_glitches() {
  const bool too_soon = now_ - history_.last_power_read < number("glitch_under_s");
  history_.last_power_read = now_;
  const auto every = static_cast<long>(number("glitch_every"));
  ++history_.power_reads;
  return too_soon || (every > 0 && history_.power_reads % every == 0);
}

double Card::read_counter_joules() {
  disturb_counter();
  const double counted =
      joules_between(history_.counter_since, last_refresh()) - history_.counter_lost_joules;
  // Losses slow the counter; only a reset takes it back.
  history_.counter_joules = std::max(history_.counter_joules, counted);
  return history_.counter_joules;
}

double Card::utilization() const {
  const double window_s = number("utilization_window_s");
  const double end = last_refresh();
  double percent = 0;
  for_each_stretch(end - window_s, end, [&](double start, double seconds) {
    percent += number(loaded_at(start) ? "utilization" : "idle_utilization") * seconds / window_s;
  });
  return percent;
}

double Card::temperature_c() const {
  const double time_constant_s = number("thermal_time_constant_s");
  const auto settled_c = [&](double time) {
    return number("ambient_c") + number("degrees_per_watt") * watts_at(time);
  };
  // What happened ten time constants ago no longer shows in whole degrees.
  const double from = now_ - 10 * time_constant_s;
  double degrees = settled_c(from);
  for_each_stretch(from, now_, [&](double start, double seconds) {
    degrees += (settled_c(start) - degrees) * (1 - std::exp(-seconds / time_constant_s));
  });
  return degrees;
}

}  // namespace stand_in
