// Chooses and averages the rows that were measured on one card and stack. Nothing here is
// predicted.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "advice/comparisons/group.hpp"

namespace ecocompute {

/// The series' rows at this precision and batch size, from the smallest model to the largest.
ComparisonRows curve_rows(const Series& series, std::string_view precision, int batch_size);

/// Narrows rows of one model size to those that may be averaged. It prefers the user's own rows,
/// then those of the model `key`, and keeps those with the same conditions as the row nearest to
/// these lengths. Among equally near rows, bundled ones come before imported ones, and then the
/// newest.
ComparisonRows comparable_rows(ComparisonRows at_size, std::string_view key = {},
                               int prompt_tokens = kUsualPromptTokens, int tokens = kUsualTokens);

/// Whether two rows of one series and precision may be averaged. Different models of one size may.
bool may_pool(const ComparisonRow& a, const ComparisonRow& b);

/// Whether one may interpolate between two rows: their options are equal, and no condition that
/// both of them record differs.
bool may_join(const ComparisonRow& a, const ComparisonRow& b);

/// "8 cards, prompt 2000, output 256", as far as the row tells.
std::string workload_text(const Conditions& row);

/// The total number of runs behind the rows, capped at the largest int.
int count_runs(const ComparisonRows& rows);

/// The geometric mean of a figure, by the rows' weights, over the rows in which it is positive.
template <typename Figure>
std::optional<double> weighted_geometric_mean(const ComparisonRows& rows, Figure read_figure) {
  double sum = 0;
  double weight = 0;
  for (const ComparisonRow* row : rows) {
    const std::optional<double> figure = read_figure(*row->seen);
    if (!(figure > 0)) continue;
    sum += row->weight * std::log(figure.value_or(1));
    weight += row->weight;
  }
  return weight > 0 ? std::optional(std::exp(sum / weight)) : std::nullopt;
}

/// The weighted mean of the logarithms of the rows' energy ratios. There must be at least one row.
double mean_log_ratio(const ComparisonRows& rows);

/// Whether `a` was measured before `b`; without dates, whether it was stored before.
bool is_older(const ComparisonRow* a, const ComparisonRow* b);

}  // namespace ecocompute
