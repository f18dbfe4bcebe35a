// Whether a window was even enough to stand for its load, and whether the card had reached a steady
// state. These are pure functions.
#pragma once

#include <optional>
#include <span>

#include "model/trace.hpp"
#include "sensor/sampling.hpp"

namespace ecocompute {

struct Stall {
  /// Its position among the generations.
  std::size_t index = 0;
  double seconds = 0;
  double usual_s = 0;
};

/// The generation, from `first_judged` on, that was too much slower than the others to be noise.
std::optional<Stall> find_stall(std::span<const double> generation_s, std::size_t first_judged);

/// Twice the standard error of a trace's mean, in percent, from the means of up to four parts. They
/// hold whole generations, since reading a prompt takes another power than decoding; a single one
/// is quartered. Nothing for a trace too short for that.
std::optional<double> swing_error_percent(std::span<const PowerSample> trace,
                                          std::size_t generations);

// Whether a loaded card has reached its steady state.

/// The protocol's steady state: three readings in a row within 2 °C. They are taken 10 s apart,
/// ending with the last of `states`: a card with 10 °C to go can gain under 2 °C in 4 s. Returns
/// their mean, unless power or clocks still move, as when a card throttles to hold its temperature.
std::optional<double> plateau_c(std::span<const StateReading> states);

/// Whether power and clocks, as far as they are known, were the same in both halves of the last
/// 20 s.
bool load_is_level(std::span<const StateReading> states);

}  // namespace ecocompute
