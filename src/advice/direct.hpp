// Chooses and averages the rows that were measured on one card and stack. Nothing here is
// predicted.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "advice/regime.hpp"

namespace ecocompute {

/// The series' rows at this precision and batch size, from the smallest model to the largest.
Rows curve_of(const Series& series, std::string_view precision, int batch_size);

/// Narrows rows of one model size to those that may be averaged. It prefers the user's own rows,
/// then those of the model `key`, and keeps those with the same conditions as the row nearest to
/// these lengths. Among equally near rows, bundled ones come before imported ones, and then the
/// newest.
Rows comparable_rows(Rows at_size, std::string_view key = {},
                     int prompt_tokens = record::kUsualPromptTokens,
                     int tokens = record::kUsualTokens);

/// Whether two rows of one series and precision may be averaged. Different models of one size may.
bool may_pool(const Row& a, const Row& b);

/// Whether one may interpolate between two rows: their options are equal, and no condition that
/// both of them record differs.
bool may_join(const Row& a, const Row& b);

/// "8 cards, prompt 2000, output 256", as far as the row tells.
std::string workload_text(const record::Conditions& row);

/// The total number of runs behind the rows, capped at the largest int.
int count_runs(const Rows& rows);

/// The geometric mean of a figure, by the rows' weights, over the rows in which it is positive.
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

/// The weighted mean of the logarithms of the rows' energy ratios. There must be at least one row.
double mean_log_ratio(const Rows& rows);

/// Whether `a` was measured before `b`; without dates, whether it was stored before.
bool is_older(const Row* a, const Row* b);

}  // namespace ecocompute
