#include "card.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>

namespace stand_in {

template <typename Visit>
void Card::for_each_stretch(double from, double to, Visit visit) const {
  while (from < to) {
    const double end = std::min({to, settings_.next_change(index_, "watts", from),
                                 settings_.next_change(index_, "idle_watts", from),
                                 settings_.next_change(index_, "context_watts", from)});
    visit(from, end - from);
    from = end;
  }
}

double Card::watts_at(double time) const {
  if (loaded_at(time)) return settings_.number(index_, "watts", time);
  return settings_.number(index_, "idle_watts", time) +
         settings_.number(index_, "context_watts", time);
}

std::optional<double> Card::shown(std::string_view key) const {
  if (text(key).empty()) return std::nullopt;
  return number(key);
}

double Card::noise(std::string_view key) const {
  const double reach = number(key);
  if (reach == 0) return 0;
  const auto refresh = static_cast<std::uint32_t>(std::llround(last_refresh() * 1000));
  std::seed_seq seed{refresh, static_cast<std::uint32_t>(index_)};
  std::mt19937 random(seed);
  return std::uniform_real_distribution<double>(-reach, reach)(random);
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
  if (const auto watts = shown("shown_mean_watts"); watts && window_s >= 1) return *watts;
  if (const auto watts = shown("shown_watts")) return *watts;
  const double end = last_refresh();
  return (window_s > 0 ? joules_between(end - window_s, end) / window_s : watts_at(end)) +
         noise("noise_watts");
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
  if (const auto percent = shown("shown_utilization")) return *percent;
  const double window_s = number("utilization_window_s");
  // The same drawing takes a tenth of the time once a context has raised the clocks.
  const double idle_percent = (number("idle_utilization") + noise("utilization_noise")) *
                              (number("context_watts") > 0 ? 0.1 : 1);
  const double end = last_refresh();
  double percent = 0;
  for_each_stretch(end - window_s, end, [&](double start, double seconds) {
    percent += (loaded_at(start) ? number("utilization") : idle_percent) * seconds / window_s;
  });
  return percent;
}

double Card::sm_mhz() const {
  const bool awake = loaded() || number("context_watts") > 0;
  return shown("shown_sm_mhz").value_or(number(awake ? "sm_mhz" : "idle_sm_mhz"));
}

double Card::power_limit_w() const {
  return number("power_limit_w") + (loaded() ? number("boost_w") : 0);
}

double Card::smoothed_watts(double time_constant_s) const {
  // What happened ten time constants ago no longer shows in whole degrees.
  const double from = std::max(0.0, now_ - 10 * time_constant_s);
  double watts = watts_at(from);
  for_each_stretch(from, now_, [&](double start, double seconds) {
    watts += (watts_at(start) - watts) * (1 - std::exp(-seconds / time_constant_s));
  });
  return watts;
}

double Card::temperature_c() const {
  if (const auto degrees = shown("shown_temperature_c")) return *degrees;
  return number("ambient_c") +
         (number("degrees_per_watt") * smoothed_watts(number("thermal_time_constant_s"))) +
         (number("sink_degrees_per_watt") * smoothed_watts(number("sink_time_constant_s")));
}

}  // namespace stand_in
