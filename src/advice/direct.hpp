// What was measured at one size on one card and stack, with no model in between.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "advice/regime.hpp"

namespace ecocompute {

using Rows = std::vector<const Row*>;

/// The series' rows at this precision and batch, by size.
Rows curve_of(const Series& series, std::string_view precision, int batch_size);

/// Of rows at one size, those that may be averaged: the user's own if there are any, of the model
/// `key` if there are any, and under the same conditions as the newest of these.
Rows comparable_rows(Rows at_size, std::string_view key = {});

/// Weighted, over the rows that have a positive figure.
template <typename Figure>
std::optional<double> geometric_mean_of(const Rows& rows, Figure figure_of) {
  double sum = 0;
  double weight = 0;
  for (const Row* row : rows) {
    const std::optional<double> figure = figure_of(*row->seen);
    if (!(figure > 0)) continue;
    sum += row->weight * std::log(figure.value_or(1));
    weight += row->weight;
  }
  return weight > 0 ? std::optional(std::exp(sum / weight)) : std::nullopt;
}

/// Of at least one row.
double mean_log_ratio(const Rows& rows);

/// Whether `a` was measured before `b`; without dates, whether it was stored before.
bool is_older(const Row* a, const Row* b);

}  // namespace ecocompute
