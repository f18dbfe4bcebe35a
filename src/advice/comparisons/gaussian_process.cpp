#include "advice/comparisons/gaussian_process.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace ecocompute {
namespace {

/// The prior of each variance counts as this many observations of it.
constexpr double kPriorStrength = 2;
/// More rounds no longer move the figures of `./run bench holdout`.
constexpr int kRounds = 5;
/// The data are taken in blocks that are small enough to stay in a processor's cache.
constexpr std::size_t kDataAtOnce = 256;

using Matrix = Eigen::Map<const Eigen::MatrixXd>;
using Vector = Eigen::Map<const Eigen::VectorXd>;

}  // namespace

// Each round sets a variance to (prior + fitted sum of squares) / (prior + effective degrees of
// freedom): MacKay's update (Neural Computation 4, 1992) under an inverse-gamma prior.
GaussianProcess::GaussianProcess(const std::vector<Term>& terms, std::span<const double> values,
                                 std::span<const double> known_variances)
    : precision_(values.size() * values.size()), weights_(values.size()) {
  const auto n = static_cast<Eigen::Index>(values.size());
  for (const Term& term : terms) variances_.push_back(term.prior_sd * term.prior_sd);
  Eigen::Map<Eigen::MatrixXd> precision(precision_.data(), n, n);
  Eigen::Map<Eigen::VectorXd> weights(weights_.data(), n);

  for (int round = 0; round <= kRounds; ++round) {
    Eigen::MatrixXd covariance = Vector(known_variances.data(), n).asDiagonal();
    for (std::size_t t = 0; t < terms.size(); ++t) {
      covariance += variances_[t] * Matrix(terms[t].shape.data(), n, n);
    }
    precision = covariance.llt().solve(Eigen::MatrixXd::Identity(n, n));
    weights.noalias() = precision * Vector(values.data(), n);
    if (round == kRounds) break;

    for (std::size_t t = 0; t < terms.size(); ++t) {
      const Matrix shape(terms[t].shape.data(), n, n);
      double& variance = variances_[t];
      const double squares = variance * variance * weights.dot(shape * weights);
      const double freedom = variance * precision.cwiseProduct(shape).sum();
      const double prior = terms[t].prior_sd * terms[t].prior_sd;
      variance = ((kPriorStrength * prior) + squares) / (kPriorStrength + freedom);
    }
  }
}

void GaussianProcess::learn_through(std::span<const double> among, std::size_t count,
                                    const Data& data) {
  const Eigen::Index m = std::lround(std::sqrt(among.size()));
  const Eigen::MatrixXd identity = Eigen::MatrixXd::Identity(m, m);
  // The small addition keeps the matrix positive definite if two of the points are the same.
  const Eigen::MatrixXd whitening = Eigen::MatrixXd(Matrix(among.data(), m, m) + (1e-6 * identity))
                                        .llt()
                                        .matrixL()
                                        .solve(identity);
  Eigen::MatrixXd gained = identity;
  Eigen::VectorXd pull = Eigen::VectorXd::Zero(m);
  for (std::size_t first = 0; first < count; first += kDataAtOnce) {
    std::vector<Datum> some(std::min(kDataAtOnce, count - first));
    Eigen::MatrixXd between(m, std::ssize(some));
    for (std::size_t i = 0; Datum& datum : some) {
      datum = data(first + i, std::span(between.col(static_cast<Eigen::Index>(i)).data(), m));
      ++i;
    }
    Eigen::MatrixXd rows = whitening.triangularView<Eigen::Lower>() * between;
    for (Eigen::Index i = 0; const auto& [value, variance] : some) {
      auto row = rows.col(i++);
      const double scale = 1 / std::sqrt(std::max(variance - row.squaredNorm(), 1e-6));
      row *= scale;
      pull += row * (value * scale);
    }
    gained.selfadjointView<Eigen::Lower>().rankUpdate(rows);
  }
  const Eigen::MatrixXd left = gained.llt().solve(identity);
  const Eigen::MatrixXd back = whitening.transpose();
  const Eigen::MatrixXd precision =
      back * Eigen::MatrixXd(Eigen::MatrixXd(identity - left) * whitening);
  const Eigen::VectorXd weights = back * Eigen::VectorXd(left * pull);
  precision_.assign(precision.data(), precision.data() + precision.size());
  weights_.assign(weights.data(), weights.data() + m);
}

GaussianProcess::Conditional GaussianProcess::condition(std::span<const double> covariances) const {
  const auto n = static_cast<Eigen::Index>(weights_.size());
  const Vector between(covariances.data(), n);
  return {.mean = between.dot(Vector(weights_.data(), n)),
          .explained_variance = between.dot(Matrix(precision_.data(), n, n) * between)};
}

}  // namespace ecocompute
