// Which rows a model takes its variances from, when a store holds many. It learns from them all.
#pragma once

#include <cstddef>
#include <vector>

#include "advice/regime.hpp"

namespace ecocompute {

inline constexpr std::size_t kMostFittedRows = 120;

/// Wild rows count only on `card`, which may be null.
Rows rows_for(const std::vector<Series>& all, const Card* card);

/// All of those if there are few enough. Otherwise repeats are merged, and the places go first to
/// `series`, then to `card`, then to the rest; either may be null.
std::vector<Row> rows_to_fit(const std::vector<Series>& all, const Card* card,
                             const Series* series);

}  // namespace ecocompute
