// A group of comparisons that are alike enough to predict each other. They have one engine, one
// kind of kernel, one maker's cards, one band of workloads, and either dense models or mixtures of
// experts. Nothing is learnt across groups.
#pragma once

#include <compare>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "advice/ratio_model.hpp"
#include "advice/setting.hpp"
#include "catalog/engine.hpp"

namespace ecocompute {

struct RegimeKey {
  std::string engine;
  /// Precisions that run the same way, such as NF4 and FP4, or all GGUF types.
  std::string kernels;
  std::string maker;
  bool mixture_of_experts = false;
  Band band;

  auto operator<=>(const RegimeKey&) const = default;
};

RegimeKey regime_key(const Engine& engine, const Precision& precision, const Card& card,
                     bool mixture_of_experts, Band band = {});

/// The rows of one card and stack, from the smallest model to the largest.
struct Series {
  const Card* card = nullptr;
  std::string_view stack_id;
  std::vector<Row> rows;
};

/// A mean and a 95% interval, on the scale of log ratios.
struct LogEstimate {
  double mean = 0;
  double half_width = 0;
};

/// Safe to share between threads. Models are fitted when first needed, and kept.
class Regime {
 public:
  /// There is at least one row.
  Regime(const RegimeKey& key, const Rows& rows);

  const std::vector<Series>& series() const { return series_; }
  /// For batch size 1, whether any row was measured at 1; for a larger one, whether any was
  /// measured above 1. Engines change kernels there, so neither side predicts the other.
  bool covers_batch(int batch_size) const { return batch_size == 1 ? single_ : batched_; }

  /// Where one new measurement should land. The second argument is a standard deviation to add.
  LogEstimate estimate(const Scenario& setting, double doubt = 0) const;

 private:
  const RatioModel& model_for(const Scenario& setting, const Series* measured) const;
  double novelty_variance(const Model& model) const;

  Spread spread_;
  bool mixture_of_experts_;
  std::vector<Series> series_;
  std::size_t row_count_;
  bool single_ = false;
  bool batched_ = false;
  Interval sizes_{HUGE_VAL, 0};
  std::vector<std::string_view> lineages_;
  double t_measured_;
  double t_unmeasured_;
  bool has_wild_rows_ = false;
  /// The one chip of the rows that are not outliers. It is empty if they are on several chips.
  std::string only_chip_;

  /// The mutex guards only the map, so that different models can be fitted at once.
  struct FittedOnce {
    std::once_flag fitted;
    std::optional<RatioModel> model;
  };
  mutable std::mutex mutex_;
  mutable std::map<std::pair<const Card*, const Series*>, FittedOnce> models_;
};

}  // namespace ecocompute
