#include "advice/comparisons/group.hpp"

#include <algorithm>
#include <array>
#include <numbers>
#include <set>
#include <tuple>

#include "analysis/statistics.hpp"
#include "catalog/engine.hpp"

namespace ecocompute {
namespace {

/// The variances are estimates, so intervals use Student's t: with these degrees of freedom within
/// a measured series, and with fewer outside one when there are few series to learn from.
constexpr double kFreedom = 10;
constexpr double kPriorFreedom = 3;

/// Standard deviations for what the tables cannot show, in log ratio.
constexpr double kPerLogSizeBeyondData = 0.08;
constexpr double kUnseenFamily = 0.07;
constexpr double kUnseenMixture = 0.3;

constexpr const char* kFourBit = "bitsandbytes 4-bit";
constexpr const char* kEightBit = "bitsandbytes 8-bit";

Spread prior_spread(const ComparisonGroupKey& key) {
  if (key.kernels == kFourBit) return {};
  // The cost of 8 bits is Python's work for each layer, which differs greatly between libraries and
  // models.
  if (key.kernels == kEightBit) return {.host = 2, .size = 1.5, .model = 3};
  if (key.kernels == "gguf") return {.size = 2.5, .model = 2.5, .precision = 0.4};
  if (key.engine == kTransformers) return {.setup = 2, .size = 2.5, .model = 2.5};
  // A server picks its kernels by card and version, and that choice alone flips signs.
  return {.setup = 5, .size = 2.5, .model = 2.5};
}

/// The family of a model, such as "qwen" for "qwen2.5-3b".
std::string_view model_family(std::string_view key) {
  return key.substr(0, key.find_first_of("-0123456789"));
}

/// The range of log ratios outside which a row is an outlier. It is that of the published rows with
/// a margin or, if there are none, a factor of two around the median.
Interval expected_range(const ComparisonRows& rows) {
  std::vector<double> all;
  Interval published{HUGE_VAL, -HUGE_VAL};
  for (const ComparisonRow* row : rows) {
    const double ratio = all.emplace_back(row->log_ratio);
    if (is_curated(*row->seen))
      published = {std::min(published.low, ratio), std::max(published.high, ratio)};
  }
  if (published.low <= published.high)
    return {published.low - std::log(1.25), published.high + std::log(1.25)};
  if (all.size() < 3) return {-HUGE_VAL, HUGE_VAL};
  const auto middle = all.begin() + (std::ssize(all) / 2);
  std::ranges::nth_element(all, middle);
  return {*middle - std::numbers::ln2, *middle + std::numbers::ln2};
}

}  // namespace

ComparisonGroupKey comparison_group_key(const Engine& engine, const Precision& precision,
                                        const Card& card, bool mixture_of_experts,
                                        WorkloadBand band) {
  std::string kernels = precision.name;
  if (engine == kTransformers && precision.family == Precision::Family::bitsandbytes)
    kernels = precision.bits < 8 ? kFourBit : kEightBit;
  if (engine == kLlamaCpp && precision.is_gguf()) kernels = "gguf";
  return {engine.name, kernels, is_nvidia_architecture(card.arch) ? "nvidia" : card.arch,
          mixture_of_experts, band};
}

ComparisonGroup::ComparisonGroup(const ComparisonGroupKey& key, const ComparisonRows& rows)
    : spread_(prior_spread(key)),
      mixture_of_experts_(key.mixture_of_experts),
      row_count_(rows.size()) {
  std::map<std::pair<const Card*, std::string_view>, std::size_t> places;
  const Interval expected = expected_range(rows);
  std::vector<std::vector<std::pair<double, const ComparisonRow*>>> by_size;
  for (const ComparisonRow* row : rows) {
    const Scenario& scenario = row->scenario;
    const std::size_t place =
        places.try_emplace({scenario.card, scenario.stack_id}, by_size.size()).first->second;
    by_size.resize(places.size());
    by_size[place].emplace_back(scenario.params_b(), row);
  }
  double ordinary_series = 0;
  std::set<std::string_view> chips;
  std::set<std::string_view> families;
  for (auto& members : by_size) {
    std::ranges::stable_sort(members, {}, &std::pair<double, const ComparisonRow*>::first);
    const Scenario& any = members[0].second->scenario;
    Series& series = series_.emplace_back(Series{any.card, any.stack_id});
    series.rows.reserve(members.size());
    for (const auto& [size, member] : members) {
      ComparisonRow& row = series.rows.emplace_back(*member);
      row.outlier = row.log_ratio < expected.low || row.log_ratio > expected.high;
      has_outliers_ = has_outliers_ || row.outlier;
      (row.scenario.batch_size == 1 ? single_ : batched_) = true;
      sizes_ = {std::min(sizes_.low, size), std::max(sizes_.high, size)};
      const std::string_view model = row.scenario.model->key;
      families.insert(mixture_of_experts_ ? model : model_family(model));
    }
    if (std::ranges::all_of(series.rows, &ComparisonRow::outlier)) continue;
    ++ordinary_series;
    chips.insert(series.card->chip);
  }
  families_.assign(families.begin(), families.end());
  if (chips.size() == 1) only_chip_ = *chips.begin();
  static const double t_measured = t_95(kFreedom);
  t_measured_ = t_measured;
  const double freedom = kPriorFreedom + ordinary_series;
  t_unmeasured_ = freedom < kFreedom ? t_95(freedom) : t_measured;
}

const RatioModel& ComparisonGroup::fitted_model(const Scenario& scenario,
                                                const Series* measured) const {
  // One model serves every question, unless the rows are many or some are outliers, which count
  // only for their own card.
  std::pair<const Card*, const Series*> focus;
  if (row_count_ > kMostFittedRows || has_outliers_) {
    const auto on_card = std::ranges::find_if(
        series_, [&](const Series& series) { return series.card->id == scenario.card->id; });
    focus = {on_card == series_.end() ? nullptr : on_card->card,
             row_count_ > kMostFittedRows ? measured : nullptr};
  }
  std::unique_lock lock(mutex_);
  FittedOnce& once = models_[focus];
  lock.unlock();
  std::call_once(once.fitted, [&] {
    once.model.emplace(rows_to_fit(series_, focus.first, focus.second), spread_,
                       rows_to_learn_from(series_, focus.first));
  });
  return *once.model;
}

double ComparisonGroup::novelty_variance(const Model& model) const {
  const double beyond =
      size_distance(*model.params_b, std::clamp(*model.params_b, sizes_.low, sizes_.high));
  const double variance = std::pow(kPerLogSizeBeyondData * beyond, 2);
  if (mixture_of_experts_) {
    return variance +
           (std::ranges::binary_search(families_, model.key) ? 0 : std::pow(kUnseenMixture, 2));
  }
  const bool unseen =
      !model.key.empty() && !std::ranges::binary_search(families_, model_family(model.key));
  return variance + (unseen ? std::pow(kUnseenFamily, 2) : 0);
}

LogEstimate ComparisonGroup::estimate(const Scenario& scenario, double extra_sd) const {
  const auto found = std::ranges::find_if(series_, [&](const Series& series) {
    return series.stack_id == scenario.stack_id && series.card->id == scenario.card->id;
  });
  const Series* measured = found == series_.end() ? nullptr : &*found;
  const bool on_measured_card = std::ranges::any_of(
      series_, [&](const Series& series) { return series.card->id == scenario.card->id; });
  const Prediction prediction = fitted_model(scenario, measured).predict(scenario);
  double variance = prediction.variance + novelty_variance(*scenario.model) + (extra_sd * extra_sd);
  if (!only_chip_.empty() && scenario.card->chip != only_chip_ && !on_measured_card) {
    // One card shows nothing of how cards differ, so on another the whole effect is in doubt.
    variance += std::pow(prediction.log_ratio / t_unmeasured_, 2);
  }
  return {prediction.log_ratio,
          (measured != nullptr ? t_measured_ : t_unmeasured_) * std::sqrt(variance)};
}

namespace {

/// The largest weight of merged repeats, which cannot average away the errors that they all share.
constexpr double kHeaviestMerged = 4;

bool counts_on_card(const ComparisonRow& row, const Card* card) {
  return !row.outlier || row.scenario.card == card;
}

/// One row for each precision, batch, model and size.
std::vector<ComparisonRow> merged(const Series& series, const Card* asked) {
  const auto cell_key = [](const ComparisonRow& row) {
    const Scenario& of = row.scenario;
    return std::tie(of.batch_size, of.own, of.model->key, of.precision);
  };
  std::vector<ComparisonRow> cells;
  std::ptrdiff_t first_of_size = 0;
  for (const ComparisonRow& row : series.rows) {
    if (!counts_on_card(row, asked)) continue;
    if (!cells.empty() && size_distance(cells[first_of_size].scenario.params_b(),
                                        row.scenario.params_b()) > kSameSize)
      first_of_size = std::ssize(cells);
    const auto cell =
        std::ranges::find(cells.begin() + first_of_size, cells.end(), cell_key(row), cell_key);
    if (cell == cells.end()) {
      cells.push_back(row);
      continue;
    }
    cell->weight += row.weight;
    cell->log_ratio += (row.log_ratio - cell->log_ratio) * row.weight / cell->weight;
  }
  for (ComparisonRow& cell : cells) cell.weight = std::min(cell.weight, kHeaviestMerged);
  return cells;
}

void take_evenly(const std::vector<ComparisonRow>& from, std::size_t most,
                 std::vector<ComparisonRow>& into) {
  const std::size_t count = std::min(most, from.size());
  for (std::size_t i = 0; i < count; ++i) {
    into.push_back(from[count == 1 ? 0 : i * (from.size() - 1) / (count - 1)]);
  }
}

}  // namespace

ComparisonRows rows_to_learn_from(const std::vector<Series>& all, const Card* card) {
  ComparisonRows rows;
  for (const Series& each : all) {
    for (const ComparisonRow& row : each.rows) {
      if (counts_on_card(row, card)) rows.push_back(&row);
    }
  }
  return rows;
}

std::vector<ComparisonRow> rows_to_fit(const std::vector<Series>& all, const Card* card,
                                       const Series* series) {
  std::vector<ComparisonRow> rows;
  for (const Series& each : all) {
    for (const ComparisonRow& row : each.rows) {
      if (rows.size() <= kMostFittedRows && counts_on_card(row, card)) rows.push_back(row);
    }
  }
  if (rows.size() <= kMostFittedRows) return rows;

  enum Tier : std::uint8_t { asked_series, asked_card, published, other, tiers };
  std::array<std::vector<ComparisonRow>, tiers> by_tier;
  for (const Series& each : all) {
    for (const ComparisonRow& row : merged(each, card)) {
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
