#include "protocol/activity.hpp"

#include "core/power_bounds.hpp"
#include "protocol/idle.hpp"

namespace ecocompute {
namespace {

/// The most that an open context is known to add: 67 W, on an L40S.
constexpr double kOpenContextW = 68;
/// An idle desktop reads up to this, at idle clocks. At working clocks it reads under 10%.
constexpr double kDesktopPercent = 55;

bool utilization_shows_work(const CardLevel& idle, double mean_percent, double peak_percent) {
  const bool desktop = idle.peak_utilization_percent >= kStrayPercent || idle.processes.drawing > 0;
  if (!desktop) return peak_percent >= kStrayPercent;
  return mean_percent >= kBusyPercent || peak_percent > kDesktopPercent;
}

}  // namespace

CardUse card_use(const Device& card, const CardLevel& idle, const DeviceActivity& window) {
  // Beside someone else's work, what was taken for idle says nothing.
  const bool comparable = idle.watts && is_quiet(card, idle, {});
  const bool at_idle_power = comparable && !is_raised(window.mean_watts, *idle.watts);
  const bool under_ceiling = window.mean_watts <= idle_ceiling_w(card);
  const bool at_idle_clocks = window.sm_mhz && *window.sm_mhz < kWorkingMhz;

  if (!window.peak_utilization_percent) {
    if (at_idle_power || (at_idle_clocks && under_ceiling)) return CardUse::idle;
    const bool like_a_context = comparable && window.peak_watts < *idle.watts + kOpenContextW;
    return like_a_context ? CardUse::unknown : CardUse::worked;
  }
  const double peak_percent = *window.peak_utilization_percent;
  const double mean_percent = window.mean_utilization_percent.value_or(peak_percent);
  if (!utilization_shows_work(idle, mean_percent, peak_percent)) return CardUse::idle;
  if (at_idle_clocks && under_ceiling && peak_percent <= kDesktopPercent) return CardUse::idle;
  if (!at_idle_power) return CardUse::worked;
  // Slow decoding adds little to a context that was open already, but the clocks are up.
  const bool awake = window.sm_mhz ? !at_idle_clocks : !under_ceiling;
  const bool busier = mean_percent >= idle.utilization_percent.value_or(0) + kBusyPercent;
  return awake && busier ? CardUse::worked : CardUse::idle;
}

bool spoils_window(const CardLevel& other, const CardLevel& idle, const DeviceActivity& window) {
  if (!other.watts) return other.utilization_percent >= kBusyPercent;
  // A desktop with many screens shows utilization above idle power too, but none of these.
  const bool corroborated = other.processes.computing > 0 || other.sm_mhz > kWorkingMhz ||
                            (idle.watts && is_raised(*other.watts, *idle.watts));
  return *other.watts >= (corroborated ? 0.1 : 0.4) * window.mean_watts;
}

}  // namespace ecocompute
