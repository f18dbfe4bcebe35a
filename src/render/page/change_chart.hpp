// Changes against the baseline, in lanes over one axis. With no results, the chart is empty.
#pragma once

#include <string>

#include "render/page/chart.hpp"
#include "render/page/result_marks.hpp"

namespace ecocompute::page {

/// A lane for each result, with its confidence interval. Too many results give a spread_chart.
Chart interval_chart(const NamedResults& results, Quantity quantity, const std::string& baseline);

/// A lane for each group, with a mark for each result: nothing is averaged.
Chart spread_chart(const NamedResults& results, Quantity quantity, const std::string& baseline);

}  // namespace ecocompute::page
