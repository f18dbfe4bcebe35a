// What the readings of a card between runs say. These are pure functions; Cooldown does the
// waiting.
//
// Readings are in ascending time, and never empty. A signal that a card does not give is ignored.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "protocol/cooldown.hpp"

namespace ecocompute {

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
CardLevel level_of(Readings readings, std::size_t device);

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
