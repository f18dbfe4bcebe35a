// The hierarchical model of the logarithm of a quantized energy over its baseline's, within one
// group of like comparisons. See docs/predictions.md.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "advice/comparisons/gaussian_process.hpp"
#include "advice/comparisons/row.hpp"

namespace ecocompute {

/// Factors on the prior standard deviations, which say how much results are expected to differ
/// before any data. All are 1 for NF4, which has been measured the most.
struct Spread {
  /// Between cards and stacks.
  double setup = 1;
  /// A further factor between cards and stacks, where the host limits the speed.
  double host = 1;
  /// Between sizes.
  double size = 1;
  /// Between models of one size.
  double model = 1;
  /// Between precisions, beyond what their bits explain.
  double precision = 1;
};

struct Prediction {
  double log_ratio = 0;
  /// The variance of one new measurement, including its noise.
  double variance = 0;
};

class RatioModel {
 public:
  /// There must be at least one row. The time to fit grows with the cube of their number.
  RatioModel(const std::vector<ComparisonRow>& rows, Spread spread);
  /// Takes the variances from `chosen`, and then learns from `all` in time that is linear in them.
  RatioModel(const std::vector<ComparisonRow>& chosen, Spread spread, const ComparisonRows& all);

  Prediction predict(const Scenario& scenario) const;

  /// A scenario as numbers and hashed labels. A label of 0 is unknown, and shares nothing with the
  /// data.
  struct RatioPoint {
    /// The part of the baseline's energy that goes into reading weights; the rest waits for the
    /// host.
    double memory_share = 0;
    double log_size = 0;
    double doublings_of_batch = 0;
    /// How much of the weights' bytes the precision removes, with 4 bits as 1.
    double squeeze = 1;
    std::size_t precision = 0, model = 0, memory_kind = 0, arch = 0, chip = 0;
    std::size_t stack = 0, series = 0, session = 0;
    bool own = false;
    /// An exponential of `log_size`, kept so that each covariance need not work it out again.
    double bend = 1;
  };

 private:
  double covariance(const RatioPoint& a, const RatioPoint& b) const;

  std::vector<RatioPoint> points_;
  GaussianProcess process_;
};

}  // namespace ecocompute
