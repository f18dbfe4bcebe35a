// The order of a session's runs, and a forecast of how long they will take.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/plan.hpp"

namespace ecocompute {

struct Slot {
  /// A position in the plan's arms.
  std::size_t arm = 0;
  int length = 0;
  /// Set if the run uses one of the plan's other prompt lengths, and not its usual one.
  std::optional<int> prompt_length;
  bool operator==(const Slot&) const = default;
};

/// The runs of a repeat, counted from 1. In each block of as many repeats as arms, every arm takes
/// every position once. Under load, one slot is all of an arm's levels.
/// Depends only on the plan and its seed, on any platform.
std::vector<Slot> schedule_repeat(const Plan& plan, int repeat);

}  // namespace ecocompute
