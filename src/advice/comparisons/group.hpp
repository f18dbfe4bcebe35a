// A group of comparisons that are alike enough to predict each other. They have one engine, one
// kind of kernel, one maker's cards, one band of workloads, and either dense models or mixtures of
// experts. Nothing is learnt across groups.
#pragma once

#include <compare>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "advice/comparisons/ratio_model.hpp"
#include "advice/comparisons/row.hpp"
#include "catalog/engine.hpp"

namespace ecocompute {

struct ComparisonGroupKey {
  std::string engine;
  /// Precisions that run the same way, such as NF4 and FP4, or all GGUF types.
  std::string kernels;
  std::string maker;
  bool mixture_of_experts = false;
  WorkloadBand band;

  auto operator<=>(const ComparisonGroupKey&) const = default;
};

ComparisonGroupKey comparison_group_key(const Engine& engine, const Precision& precision,
                                        const Card& card, bool mixture_of_experts,
                                        WorkloadBand band = {});

/// The rows of one card and stack, from the smallest model to the largest.
struct Series {
  const Card* card = nullptr;
  std::string_view stack_id;
  std::vector<ComparisonRow> rows;
};

/// A mean and a 95% interval, on the scale of log ratios.
struct LogEstimate {
  double mean = 0;
  double half_width = 0;
};

/// Safe to share between threads. Models are fitted when first needed, and kept.
class ComparisonGroup {
 public:
  /// There is at least one row.
  ComparisonGroup(const ComparisonGroupKey& key, const ComparisonRows& rows);

  const std::vector<Series>& series() const { return series_; }
  /// For batch size 1, whether any row was measured at 1; for a larger one, whether any was
  /// measured above 1. Engines change kernels there, so neither side predicts the other.
  bool covers_batch(int batch_size) const { return batch_size == 1 ? single_ : batched_; }

  /// Where one new measurement should land. The second argument is a standard deviation to add.
  LogEstimate estimate(const Scenario& scenario, double extra_sd = 0) const;

 private:
  const RatioModel& fitted_model(const Scenario& scenario, const Series* measured) const;
  double novelty_variance(const Model& model) const;

  Spread spread_;
  bool mixture_of_experts_;
  std::vector<Series> series_;
  std::size_t row_count_;
  bool single_ = false;
  bool batched_ = false;
  Interval sizes_{HUGE_VAL, 0};
  std::vector<std::string_view> families_;
  double t_measured_;
  double t_unmeasured_;
  bool has_outliers_ = false;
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

// Which rows a model takes its variances from, when a store holds many. It learns from them all.

inline constexpr std::size_t kMostFittedRows = 120;

/// The rows of all the series, without the outliers of cards other than `card`, which may be null.
ComparisonRows rows_to_learn_from(const std::vector<Series>& all, const Card* card);

/// The same rows, if there are few enough to fit a model to. Otherwise repeats are merged and a
/// sample is taken, first from `series`, then from `card`, and then from the rest. Either may be
/// null.
std::vector<ComparisonRow> rows_to_fit(const std::vector<Series>& all, const Card* card,
                                       const Series* series);

}  // namespace ecocompute
