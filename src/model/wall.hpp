// Energy at the wall: the card's, and that of a host which draws the same power throughout.
//
// The host runs for as long as the card does. So a format that saves on the card but is slower can
// cost at the wall, and one that costs on the card but is faster can save.
#pragma once

#include <optional>

#include "base/units.hpp"

namespace ecocompute {

/// The highest --host-watts. A server with eight cards draws a few kilowatts beside them.
inline constexpr double kMostHostWatts = 100'000;
/// Many machines draw up to this much beside their card. So if a saving turns into a cost at a
/// lower host power, the user is told.
inline constexpr double kCommonHostWatts = 300;

constexpr Joules with_host(Joules card, double seconds, double host_watts) {
  return card + Joules(seconds * host_watts);
}

/// The host's power at which an arm uses as much as its baseline, from the arm's ratios to it.
/// Nothing if the arm is both cheaper and faster, or both dearer and slower.
constexpr std::optional<double> break_even_host_watts(double baseline_watts, double energy_ratio,
                                                      double time_ratio) {
  if ((1 - energy_ratio) * (time_ratio - 1) <= 0) return std::nullopt;
  return baseline_watts * (1 - energy_ratio) / (time_ratio - 1);
}

}  // namespace ecocompute
