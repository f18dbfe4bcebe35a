#include "advice/comparisons/averaging.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tuple>

namespace ecocompute {
namespace {

template <typename Wanted>
void narrow_if_possible(ComparisonRows& rows, Wanted wanted) {
  if (std::ranges::any_of(rows, wanted)) std::erase_if(rows, std::not_fn(wanted));
}

}  // namespace

ComparisonRows curve_rows(const Series& series, std::string_view precision, int batch_size) {
  ComparisonRows curve;
  for (const ComparisonRow& row : series.rows) {
    if (row.scenario.batch_size == batch_size && row.scenario.precision == precision)
      curve.push_back(&row);
  }
  return curve;
}

ComparisonRows comparable_rows(ComparisonRows at_size, std::string_view key, int prompt_tokens,
                               int tokens) {
  if (at_size.empty()) return at_size;
  narrow_if_possible(at_size, [](const ComparisonRow* row) { return row->scenario.own; });
  narrow_if_possible(at_size,
                     [&](const ComparisonRow* row) { return row->scenario.model->key == key; });
  const auto distance = [&](const ComparisonRow* row) {
    const Conditions& seen = row->seen->conditions;
    return size_distance(seen.prompt_tokens.value_or(kUsualPromptTokens), prompt_tokens) +
           size_distance(seen.tokens.value_or(kUsualTokens), tokens);
  };
  const double least = distance(std::ranges::min(at_size, {}, distance));
  ComparisonRows nearest = at_size;
  std::erase_if(nearest, [&](const ComparisonRow* row) { return distance(row) > least; });
  narrow_if_possible(nearest, [](const ComparisonRow* row) { return is_curated(*row->seen); });
  const ComparisonRow& newest = *std::ranges::max(nearest, is_older);
  std::erase_if(at_size, [&](const ComparisonRow* row) { return !may_pool(*row, newest); });
  return at_size;
}

bool may_pool(const ComparisonRow& a, const ComparisonRow& b) {
  using enum Aspect;
  return &a == &b || may_pool(a.seen->conditions, b.seen->conditions, {card, model});
}

bool may_join(const ComparisonRow& a, const ComparisonRow& b) {
  using enum Aspect;
  const auto load = [](const Conditions& of) {
    return std::tie(of.power_limit_w, of.sensor, of.prompt_tokens, of.tokens, of.window,
                    of.thermal);
  };
  // Within a series most rows agree to the letter, which is far quicker to tell.
  return a.seen->conditions.options == b.seen->conditions.options &&
         (load(a.seen->conditions) == load(b.seen->conditions) ||
          !contradict(a.seen->conditions, b.seen->conditions, {card, stack, model}));
}

std::string workload_text(const Conditions& row) {
  return conditions_text(
      {.num_gpus = row.num_gpus, .prompt_tokens = row.prompt_tokens, .tokens = row.tokens});
}

int count_runs(const ComparisonRows& rows) {
  std::int64_t runs = 0;
  for (const ComparisonRow* row : rows) runs += row->seen->n;
  return static_cast<int>(std::min<std::int64_t>(runs, std::numeric_limits<int>::max()));
}

double mean_log_ratio(const ComparisonRows& rows) {
  return std::log(weighted_geometric_mean(rows, energy_ratio).value_or(1));
}

bool is_older(const ComparisonRow* a, const ComparisonRow* b) {
  return std::tie(a->seen->timestamp, a->seen) < std::tie(b->seen->timestamp, b->seen);
}

}  // namespace ecocompute
