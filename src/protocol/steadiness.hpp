// Whether a window was even enough to stand for its load, and whether the card had reached a steady
// state. These are pure functions.
#pragma once

#include <optional>
#include <span>

#include "core/trace.hpp"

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

}  // namespace ecocompute
