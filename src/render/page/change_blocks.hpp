// Two sessions of one plan, as `compare` judges them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compare/session_change.hpp"
#include "render/page/layout.hpp"
#include "render/page/overview.hpp"

namespace ecocompute::page {

struct PlanChange {
  SessionChange change;
  /// The names of the two sessions' folders.
  std::string before;
  std::string after;
};

/// The change from the earlier session to the later one, if there are exactly two and they share a
/// plan. Their start times give the order, since a shell's glob lists "after" before "before".
std::optional<PlanChange> plan_change_of(const std::vector<SavedSession>& sessions);

/// The headline at the top of the page, and the section with the chart and the table behind it.
Blocks change_blocks(const PlanChange& compared);

}  // namespace ecocompute::page
