#include "advice/thinning.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace ecocompute {
namespace {

/// The largest weight of merged repeats, which cannot average away the errors that they all share.
constexpr double kHeaviestMerged = 4;

bool speaks_for(const Row& row, const Card* card) { return !row.wild || row.setting.card == card; }

/// One row for each precision, batch, model and size.
std::vector<Row> merged(const Series& series, const Card* asked) {
  const auto cell_of = [](const Row& row) {
    const Scenario& of = row.setting;
    return std::tie(of.batch_size, of.own, of.model->key, of.precision);
  };
  std::vector<Row> cells;
  std::ptrdiff_t first_of_size = 0;
  for (const Row& row : series.rows) {
    if (!speaks_for(row, asked)) continue;
    if (!cells.empty() &&
        size_distance(cells[first_of_size].setting.params_b(), row.setting.params_b()) > kSameSize)
      first_of_size = std::ssize(cells);
    const auto cell =
        std::ranges::find(cells.begin() + first_of_size, cells.end(), cell_of(row), cell_of);
    if (cell == cells.end()) {
      cells.push_back(row);
      continue;
    }
    cell->weight += row.weight;
    cell->log_ratio += (row.log_ratio - cell->log_ratio) * row.weight / cell->weight;
  }
  for (Row& cell : cells) cell.weight = std::min(cell.weight, kHeaviestMerged);
  return cells;
}

void take_evenly(const std::vector<Row>& from, std::size_t most, std::vector<Row>& into) {
  const std::size_t count = std::min(most, from.size());
  for (std::size_t i = 0; i < count; ++i) {
    into.push_back(from[count == 1 ? 0 : i * (from.size() - 1) / (count - 1)]);
  }
}

}  // namespace

Rows rows_for(const std::vector<Series>& all, const Card* card) {
  Rows rows;
  for (const Series& each : all) {
    for (const Row& row : each.rows) {
      if (speaks_for(row, card)) rows.push_back(&row);
    }
  }
  return rows;
}

std::vector<Row> rows_to_fit(const std::vector<Series>& all, const Card* card,
                             const Series* series) {
  std::vector<Row> rows;
  for (const Series& each : all) {
    for (const Row& row : each.rows) {
      if (rows.size() <= kMostFittedRows && speaks_for(row, card)) rows.push_back(row);
    }
  }
  if (rows.size() <= kMostFittedRows) return rows;

  enum Tier : std::uint8_t { asked_series, asked_card, published, other, tiers };
  std::array<std::vector<Row>, tiers> by_tier;
  for (const Series& each : all) {
    for (const Row& row : merged(each, card)) {
      Tier tier = is_curated(*row.seen) ? published : other;
      if (each.card == card) tier = &each == series ? asked_series : asked_card;
      by_tier.at(tier).push_back(row);
    }
  }
  rows.clear();
  // Each tier leaves some places to those after it.
  take_evenly(by_tier[asked_series], kMostFittedRows / 2, rows);
  take_evenly(by_tier[asked_card], (kMostFittedRows - rows.size()) / 2, rows);
  take_evenly(by_tier[published], (kMostFittedRows - rows.size()) * 3 / 4, rows);
  take_evenly(by_tier[other], kMostFittedRows - rows.size(), rows);
  return rows;
}

}  // namespace ecocompute
