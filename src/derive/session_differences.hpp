// What sets one session apart from another.
#pragma once

#include <string>
#include <vector>

#include "analysis/arm_differences.hpp"
#include "model/session.hpp"

namespace ecocompute {

/// The reasons why the two sessions' costs per token cannot be compared, such as "batch_size 1 ->
/// 4". The list is empty if they can.
std::vector<std::string> why_incomparable(const Session& before, const Session& after);

/// What may have moved the figures of the arms that both have, once for each key.
std::vector<Difference> differences_between(const Session& before, const Session& after);

}  // namespace ecocompute
