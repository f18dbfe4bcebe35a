#include "advice/direct.hpp"

#include <algorithm>
#include <tuple>

namespace ecocompute {
namespace {

template <typename Wanted>
void narrow_if_possible(Rows& rows, Wanted wanted) {
  if (std::ranges::any_of(rows, wanted)) std::erase_if(rows, std::not_fn(wanted));
}

auto conditions_of(const Observation& row) {
  return std::tie(row.window, row.thermal, row.num_gpus);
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

Rows comparable_rows(Rows at_size, std::string_view key) {
  if (at_size.empty()) return at_size;
  narrow_if_possible(at_size, [](const Row* row) { return row->setting.own; });
  narrow_if_possible(at_size, [&](const Row* row) { return row->setting.model.key == key; });
  const Observation& newest = *(*std::ranges::max_element(at_size, is_older))->seen;
  narrow_if_possible(
      at_size, [&](const Row* row) { return conditions_of(*row->seen) == conditions_of(newest); });
  return at_size;
}

double mean_log_ratio(const Rows& rows) {
  return std::log(
      geometric_mean_of(rows, [](const Observation& row) { return row.ratio(); }).value_or(1));
}

bool is_older(const Row* a, const Row* b) {
  return std::tie(a->seen->timestamp, a->seen) < std::tie(b->seen->timestamp, b->seen);
}

}  // namespace ecocompute
