// What was measured at one size on one card and stack, with no model in between.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "advice/regime.hpp"

namespace ecocompute {

/// The series' rows at this precision and batch, by size.
Rows curve_of(const Series& series, std::string_view precision, int batch_size);

/// Of rows at one size, those that may be averaged: the user's own if there are any, of the model
/// `key` if there are any, and under the same conditions as the one nearest to these lengths, or
/// the newest of such. A table that the user only passed on does not displace the published ones.
Rows comparable_rows(Rows at_size, std::string_view key = {},
                     int prompt_tokens = record::kUsualPromptTokens,
                     int tokens = record::kUsualTokens);

/// Of two rows of one series and precision. Models of one size stand for each other.
bool may_pool(const Row& a, const Row& b);

/// Whether a line may be drawn between them: nothing that both record differs, nor their options.
bool may_join(const Row& a, const Row& b);

/// "8 cards, prompt 2000, output 256", as far as the row tells.
std::string workload_text(const record::Conditions& row);

/// Their n, held to what an int can count.
int count_runs(const Rows& rows);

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
