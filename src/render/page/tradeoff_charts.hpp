// Two figures against each other: power against time, and energy against perplexity.
#pragma once

#include <string>

#include "core/session.hpp"
#include "render/page/layout.hpp"
#include "render/page/result_marks.hpp"

namespace ecocompute::page {

/// In the session's own watts and milliseconds; without a sensor, the power at which each arm
/// would break even.
Blocks tradeoff_section(const Session& session);

/// As changes against each result's own baseline. All of them have a change in energy.
Blocks tradeoff_section(const NamedResults& results, const std::string& baseline);

}  // namespace ecocompute::page
