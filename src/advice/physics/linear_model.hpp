// Bayesian linear regression on sparse rows. Each weight starts as a standard normal variable.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace ecocompute {

/// Observing takes the same time for every row; solving takes the cube of the number of weights.
class LinearModel {
 public:
  /// A sparse row, as pairs of a weight's index and its coefficient. No index appears twice.
  using Sparse = std::vector<std::pair<std::size_t, double>>;

  explicit LinearModel(std::size_t weights = 0);

  void observe(const Sparse& row, double value, double noise_variance);
  /// Call it once, after all observations and before asking for a mean or a variance.
  void solve();

  double mean(const Sparse& row) const;
  double variance(const Sparse& row) const;

 private:
  /// The inverse of the weights' covariance matrix, and after solving its Cholesky factor.
  std::vector<double> matrix_;
  std::vector<double> weights_;
};

}  // namespace ecocompute
