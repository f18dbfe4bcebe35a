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
  /// The folders' names.
  std::string before;
  std::string after;
};

/// For two sessions of one plan, from the one that began first. A shell sorts "after" first.
std::optional<PlanChange> plan_change_of(const std::vector<SavedSession>& sessions);

/// The top of the page, and the section that backs it.
Blocks change_blocks(const PlanChange& compared);

}  // namespace ecocompute::page
