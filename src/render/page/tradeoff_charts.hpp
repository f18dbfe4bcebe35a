// Two figures against each other: power against time, and energy against perplexity.
#pragma once

#include <string>

#include "core/session.hpp"
#include "render/page/comparison.hpp"
#include "render/page/markup.hpp"

namespace ecocompute::page {

/// In the session's own watts and milliseconds; without a sensor, the power at which each arm
/// would break even.
Markup tradeoffs_of(const Session& session);

/// As changes against each one's own baseline. All are of energy.
Markup tradeoffs_of(const Comparisons& comparisons, const std::string& baseline);

}  // namespace ecocompute::page
