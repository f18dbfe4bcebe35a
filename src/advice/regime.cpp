#include "advice/regime.hpp"

#include <algorithm>
#include <numbers>
#include <set>

#include "advice/thinning.hpp"
#include "catalog/engine.hpp"
#include "stats/student_t.hpp"

namespace ecocompute {
namespace {

/// The variances are estimates, so intervals use Student's t: with these degrees of freedom within
/// a measured series, and with fewer outside one when there are few series to learn from.
constexpr double kFreedom = 10;
constexpr double kPriorFreedom = 3;

/// Standard deviations for what the tables cannot show, in log ratio.
constexpr double kPerLogSizeBeyondData = 0.08;
constexpr double kUnseenLineage = 0.07;
constexpr double kUnseenMixture = 0.3;

constexpr const char* kFourBit = "bitsandbytes 4-bit";
constexpr const char* kEightBit = "bitsandbytes 8-bit";

Spread spread_of(const RegimeKey& key) {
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
std::string_view lineage_of(std::string_view key) {
  return key.substr(0, key.find_first_of("-0123456789"));
}

/// The range of log ratios outside which a row is an outlier. It is that of the published rows with
/// a margin or, if there are none, a factor of two around the median.
Interval expected_range(const Rows& rows) {
  std::vector<double> all;
  Interval published{HUGE_VAL, -HUGE_VAL};
  for (const Row* row : rows) {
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

RegimeKey regime_key(const Engine& engine, const Precision& precision, const Card& card,
                     bool mixture_of_experts, Band band) {
  std::string kernels = precision.name;
  if (engine == kTransformers && precision.family == Precision::Family::bitsandbytes)
    kernels = precision.bits < 8 ? kFourBit : kEightBit;
  if (engine == kLlamaCpp && precision.is_gguf()) kernels = "gguf";
  return {engine.name, kernels, is_nvidia_architecture(card.arch) ? "nvidia" : card.arch,
          mixture_of_experts, band};
}

Regime::Regime(const RegimeKey& key, const Rows& rows)
    : spread_(spread_of(key)),
      mixture_of_experts_(key.mixture_of_experts),
      row_count_(rows.size()) {
  std::map<std::pair<const Card*, std::string_view>, std::size_t> places;
  const Interval expected = expected_range(rows);
  std::vector<std::vector<std::pair<double, const Row*>>> by_size;
  for (const Row* row : rows) {
    const Scenario& setting = row->setting;
    const std::size_t place =
        places.try_emplace({setting.card, setting.stack_id}, by_size.size()).first->second;
    by_size.resize(places.size());
    by_size[place].emplace_back(setting.params_b(), row);
  }
  double tame_series = 0;
  std::set<std::string_view> chips;
  std::set<std::string_view> lineages;
  for (auto& members : by_size) {
    std::ranges::stable_sort(members, {}, &std::pair<double, const Row*>::first);
    const Scenario& any = members[0].second->setting;
    Series& series = series_.emplace_back(Series{any.card, any.stack_id});
    series.rows.reserve(members.size());
    for (const auto& [size, member] : members) {
      Row& row = series.rows.emplace_back(*member);
      row.wild = row.log_ratio < expected.low || row.log_ratio > expected.high;
      has_wild_rows_ = has_wild_rows_ || row.wild;
      (row.setting.batch_size == 1 ? single_ : batched_) = true;
      sizes_ = {std::min(sizes_.low, size), std::max(sizes_.high, size)};
      const std::string_view model = row.setting.model->key;
      lineages.insert(mixture_of_experts_ ? model : lineage_of(model));
    }
    if (std::ranges::all_of(series.rows, &Row::wild)) continue;
    ++tame_series;
    chips.insert(series.card->chip);
  }
  lineages_.assign(lineages.begin(), lineages.end());
  if (chips.size() == 1) only_chip_ = *chips.begin();
  static const double t_measured = t_95(kFreedom);
  t_measured_ = t_measured;
  const double freedom = kPriorFreedom + tame_series;
  t_unmeasured_ = freedom < kFreedom ? t_95(freedom) : t_measured;
}

const RatioModel& Regime::model_for(const Scenario& setting, const Series* measured) const {
  // One model serves every question, unless the rows are many or some are outliers, which count
  // only for their own card.
  std::pair<const Card*, const Series*> focus;
  if (row_count_ > kMostFittedRows || has_wild_rows_) {
    const auto on_card = std::ranges::find_if(
        series_, [&](const Series& series) { return series.card->id == setting.card->id; });
    focus = {on_card == series_.end() ? nullptr : on_card->card,
             row_count_ > kMostFittedRows ? measured : nullptr};
  }
  std::unique_lock lock(mutex_);
  FittedOnce& once = models_[focus];
  lock.unlock();
  std::call_once(once.fitted, [&] {
    once.model.emplace(rows_to_fit(series_, focus.first, focus.second), spread_,
                       rows_for(series_, focus.first));
  });
  return *once.model;
}

double Regime::novelty_variance(const Model& model) const {
  const double beyond =
      size_distance(*model.params_b, std::clamp(*model.params_b, sizes_.low, sizes_.high));
  const double variance = std::pow(kPerLogSizeBeyondData * beyond, 2);
  if (mixture_of_experts_) {
    return variance +
           (std::ranges::binary_search(lineages_, model.key) ? 0 : std::pow(kUnseenMixture, 2));
  }
  const bool unseen =
      !model.key.empty() && !std::ranges::binary_search(lineages_, lineage_of(model.key));
  return variance + (unseen ? std::pow(kUnseenLineage, 2) : 0);
}

LogEstimate Regime::estimate(const Scenario& setting, double doubt) const {
  const auto found = std::ranges::find_if(series_, [&](const Series& series) {
    return series.stack_id == setting.stack_id && series.card->id == setting.card->id;
  });
  const Series* measured = found == series_.end() ? nullptr : &*found;
  const bool on_measured_card = std::ranges::any_of(
      series_, [&](const Series& series) { return series.card->id == setting.card->id; });
  const Prediction prediction = model_for(setting, measured).predict(setting);
  double variance = prediction.variance + novelty_variance(*setting.model) + (doubt * doubt);
  if (!only_chip_.empty() && setting.card->chip != only_chip_ && !on_measured_card) {
    // One card shows nothing of how cards differ, so on another the whole effect is in doubt.
    variance += std::pow(prediction.log_ratio / t_unmeasured_, 2);
  }
  return {prediction.log_ratio,
          (measured != nullptr ? t_measured_ : t_unmeasured_) * std::sqrt(variance)};
}

}  // namespace ecocompute
