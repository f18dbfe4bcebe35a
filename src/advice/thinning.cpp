#include "advice/thinning.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace ecocompute {
namespace {

/// Repeats cannot average away what they all share.
constexpr double kHeaviestMerged = 4;

bool speaks_for(const Row& row, const Card* card) { return !row.wild || row.setting.card == card; }

/// One row for each precision, batch and size.
std::vector<Row> merged(const Series& series, const Card* asked) {
  std::map<std::tuple<std::string_view, int, bool, long>, Row> cells;
  for (const Row& row : series.rows) {
    if (!speaks_for(row, asked)) continue;
    const Setting& setting = row.setting;
    const long size = std::lround(std::log(setting.model.params_b) / kSameSize);
    const auto [place, is_new] =
        cells.try_emplace({setting.precision, setting.batch_size, setting.own, size}, row);
    if (is_new) continue;
    Row& cell = place->second;
    cell.weight += row.weight;
    cell.log_ratio += (row.log_ratio - cell.log_ratio) * row.weight / cell.weight;
  }
  std::vector<Row> rows;
  for (auto& [key, cell] : cells) {
    cell.weight = std::min(cell.weight, kHeaviestMerged);
    rows.push_back(cell);
  }
  return rows;
}

void take_evenly(const std::vector<Row>& from, std::size_t most, std::vector<Row>& into) {
  const std::size_t count = std::min(most, from.size());
  for (std::size_t i = 0; i < count; ++i) {
    into.push_back(from[count == 1 ? 0 : i * (from.size() - 1) / (count - 1)]);
  }
}

}  // namespace

std::vector<Row> merged_rows(const std::vector<Series>& all, const Card* card) {
  std::vector<Row> rows;
  for (const Series& each : all) std::ranges::move(merged(each, card), std::back_inserter(rows));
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
      Tier tier = row.seen->curated() ? published : other;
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
