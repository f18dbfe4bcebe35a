// Which rows a model takes its variances from, when a store holds many. It learns from them all.
#pragma once

#include <cstddef>
#include <vector>

#include "advice/regime.hpp"

namespace ecocompute {

inline constexpr std::size_t kMostFittedRows = 120;

/// The rows of all the series, without the outliers of cards other than `card`, which may be null.
Rows rows_for(const std::vector<Series>& all, const Card* card);

/// The same rows, if there are few enough to fit a model to. Otherwise repeats are merged and a
/// sample is taken, first from `series`, then from `card`, and then from the rest. Either may be
/// null.
std::vector<Row> rows_to_fit(const std::vector<Series>& all, const Card* card,
                             const Series* series);

}  // namespace ecocompute
