// A Gaussian process whose covariance is a sum of terms, each with a variance learnt from the data.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace ecocompute {

class GaussianProcess {
 public:
  struct Term {
    /// What its standard deviation is expected to be before any data.
    double prior_sd = 0;
    /// The term's covariance matrix, n by n, when its variance is 1.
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

  struct Datum {
    double value = 0;
    /// The variance of this datum, including its noise.
    double variance = 0;
  };
  /// Gives one datum by its number, and fills in its covariances with the chosen points.
  using Data = std::function<Datum(std::size_t, std::span<double> covariances)>;

  /// Keeps the variances, and answers from `count` data in place of its own. Their covariance is
  /// taken through m chosen points (Snelson and Ghahramani's FITC, 2006), so the work is linear in
  /// `count`. `among` is m by m. `condition` then takes covariances with the m.
  void learn_through(std::span<const double> among, std::size_t count, const Data& data);

  /// The learnt variance of each term, in the order of the terms.
  const std::vector<double>& variances() const { return variances_; }
  /// Predicts a new point from its covariance with each of the data.
  Conditional condition(std::span<const double> covariances) const;

 private:
  std::vector<double> variances_;
  /// The inverse of the data's covariance, and that times the values.
  std::vector<double> precision_;
  std::vector<double> weights_;
};

}  // namespace ecocompute
