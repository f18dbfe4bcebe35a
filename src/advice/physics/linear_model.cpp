#include "advice/physics/linear_model.hpp"

#include <Eigen/Cholesky>
#include <span>

namespace ecocompute {

LinearModel::LinearModel(std::size_t weights) : matrix_(weights * weights), weights_(weights) {
  for (std::size_t i = 0; i < weights; ++i) matrix_[i * (weights + 1)] = 1;
}

void LinearModel::observe(const Sparse& row, double value, double noise_variance) {
  for (auto one = row.begin(); one != row.end(); ++one) {
    const double scaled = one->second / noise_variance;
    weights_[one->first] += scaled * value;
    double* line = &matrix_[one->first * weights_.size()];
    for (const auto& [j, other] : std::span(one, row.end())) line[j] += scaled * other;
  }
}

void LinearModel::solve() {
  const auto n = static_cast<Eigen::Index>(weights_.size());
  if (n == 0) return;
  Eigen::Map<Eigen::MatrixXd> matrix(matrix_.data(), n, n);
  Eigen::Map<Eigen::VectorXd> weights(weights_.data(), n);
  // Each product of two weights was added on one side of the diagonal or the other.
  matrix.triangularView<Eigen::StrictlyLower>() += Eigen::MatrixXd(matrix.transpose());
  const Eigen::LLT<Eigen::MatrixXd> factor(matrix);
  weights = factor.solve(Eigen::VectorXd(weights));
  matrix = factor.matrixLLT();
}

double LinearModel::mean(const Sparse& row) const {
  double sum = 0;
  for (const auto& [i, value] : row) sum += weights_[i] * value;
  return sum;
}

double LinearModel::variance(const Sparse& row) const {
  if (row.empty()) return 0;
  const auto n = static_cast<Eigen::Index>(weights_.size());
  Eigen::VectorXd dense = Eigen::VectorXd::Zero(n);
  for (const auto& [i, value] : row) dense[static_cast<Eigen::Index>(i)] = value;
  Eigen::Map<const Eigen::MatrixXd>(matrix_.data(), n, n)
      .triangularView<Eigen::Lower>()
      .solveInPlace(dense);
  return dense.squaredNorm();
}

}  // namespace ecocompute
