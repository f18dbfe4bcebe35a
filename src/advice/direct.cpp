#include "advice/direct.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tuple>

namespace ecocompute {
namespace {

template <typename Wanted>
void narrow_if_possible(Rows& rows, Wanted wanted) {
  if (std::ranges::any_of(rows, wanted)) std::erase_if(rows, std::not_fn(wanted));
}

}  // namespace

Rows curve_of(const Series& series, std::string_view precision, int batch_size) {
  Rows curve;
  for (const Row& row : series.rows) {
    if (row.setting.batch_size == batch_size && row.setting.precision == precision)
      curve.push_back(&row);
  }
  return curve;
}

Rows comparable_rows(Rows at_size, std::string_view key, int prompt_tokens, int tokens) {
  if (at_size.empty()) return at_size;
  narrow_if_possible(at_size, [](const Row* row) { return row->setting.own; });
  narrow_if_possible(at_size, [&](const Row* row) { return row->setting.model->key == key; });
  const auto distance = [&](const Row* row) {
    const record::Conditions& seen = row->seen->conditions;
    return size_distance(seen.prompt_tokens.value_or(record::kUsualPromptTokens), prompt_tokens) +
           size_distance(seen.tokens.value_or(record::kUsualTokens), tokens);
  };
  const double least = distance(std::ranges::min(at_size, {}, distance));
  Rows nearest = at_size;
  std::erase_if(nearest, [&](const Row* row) { return distance(row) > least; });
  narrow_if_possible(nearest, [](const Row* row) { return is_curated(*row->seen); });
  const Row& newest = *std::ranges::max(nearest, is_older);
  std::erase_if(at_size, [&](const Row* row) { return !may_pool(*row, newest); });
  return at_size;
}

bool may_pool(const Row& a, const Row& b) {
  using enum record::Aspect;
  return &a == &b || may_pool(a.seen->conditions, b.seen->conditions, {card, model});
}

bool may_join(const Row& a, const Row& b) {
  using enum record::Aspect;
  const auto load = [](const record::Conditions& of) {
    return std::tie(of.power_limit_w, of.sensor, of.prompt_tokens, of.tokens, of.window,
                    of.thermal);
  };
  // Within a series most rows agree to the letter, which is far quicker to tell.
  return a.seen->conditions.options == b.seen->conditions.options &&
         (load(a.seen->conditions) == load(b.seen->conditions) ||
          !contradict(a.seen->conditions, b.seen->conditions, {card, stack, model}));
}

std::string workload_text(const record::Conditions& row) {
  return record::conditions_text(
      {.num_gpus = row.num_gpus, .prompt_tokens = row.prompt_tokens, .tokens = row.tokens});
}

int count_runs(const Rows& rows) {
  std::int64_t runs = 0;
  for (const Row* row : rows) runs += row->seen->n;
  return static_cast<int>(std::min<std::int64_t>(runs, std::numeric_limits<int>::max()));
}

double mean_log_ratio(const Rows& rows) {
  return std::log(geometric_mean_of(rows, energy_ratio).value_or(1));
}

bool is_older(const Row* a, const Row* b) {
  return std::tie(a->seen->timestamp, a->seen) < std::tie(b->seen->timestamp, b->seen);
}

}  // namespace ecocompute
