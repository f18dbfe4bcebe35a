// The hierarchical model of log(arm's energy / baseline's) within one regime. See docs/advice.md.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "advice/gaussian_process.hpp"
#include "advice/setting.hpp"

namespace ecocompute {

/// How much more than for NF4, which has the most series, things are taken to differ until the
/// data say otherwise.
struct Spread {
  /// Between cards and stacks.
  double setup = 1;
  /// And again between them where the host sets the pace.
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
  /// Of one new measurement.
  double variance = 0;
};

class RatioModel {
 public:
  /// Fitting takes the cube of the number of rows, of which there is at least one.
  RatioModel(const std::vector<Row>& rows, Spread spread);
  /// Takes the variances from `chosen`, and then learns from `all` in time that is linear in them.
  RatioModel(const std::vector<Row>& chosen, Spread spread, const Rows& all);

  Prediction predict(const Scenario& setting) const;

  /// A setting as numbers and labels. A label of 0 is unknown, and shares nothing with the data.
  struct Point {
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
    /// An exponential of `log_size`, which every covariance would else work out.
    double bend = 1;
  };

 private:
  double covariance(const Point& a, const Point& b) const;

  std::vector<Point> points_;
  GaussianProcess process_;
};

}  // namespace ecocompute
