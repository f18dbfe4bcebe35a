// Changes against the baseline, line under line on one axis.
#pragma once

#include <string>

#include "render/page/comparison.hpp"
#include "render/page/markup.hpp"

namespace ecocompute::page {

/// A line for each, with its interval; if there are too many for that, as spread_chart.
Markup interval_chart(const Comparisons& comparisons, Quantity quantity,
                      const std::string& baseline);

/// A line for each group, with a mark for each comparison: nothing is averaged.
Markup spread_chart(const Comparisons& comparisons, Quantity quantity, const std::string& baseline);

}  // namespace ecocompute::page
