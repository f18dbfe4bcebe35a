// A Gaussian process whose covariance is a sum of terms, each with a variance learnt from the data.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace ecocompute {

class GaussianProcess {
 public:
  struct Term {
    /// What its standard deviation is expected to be before any data.
    double prior_sd = 0;
    /// n by n, at a variance of 1.
    std::vector<double> shape;
  };

  struct Conditional {
    double mean = 0;
    /// How much of the point's own variance the data explain.
    double explained_variance = 0;
  };

  /// `known_variances` is noise on each value beyond the terms, whose sum must be positive
  /// definite.
  GaussianProcess(const std::vector<Term>& terms, std::span<const double> values,
                  std::span<const double> known_variances);

  /// Keeps the variances, and answers from these values in place of its own data. Their
  /// covariance is taken through m chosen points (Snelson and Ghahramani's FITC, 2006), so the
  /// work is linear in their number, n. `among` is m by m, `between` has m for each value, and
  /// `own_variances` includes their noise. `condition` then takes covariances with the m.
  void learn_through(std::span<const double> among, std::span<const double> between,
                     std::span<const double> own_variances, std::span<const double> values);

  /// In the order of the terms.
  const std::vector<double>& variances() const { return variances_; }
  /// For a new point, from its covariance with each of the data.
  Conditional condition(std::span<const double> covariances) const;

 private:
  std::vector<double> variances_;
  /// The inverse of the data's covariance, and that times the values.
  std::vector<double> precision_;
  std::vector<double> weights_;
};

}  // namespace ecocompute
