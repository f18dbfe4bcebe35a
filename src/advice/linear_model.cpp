#include "advice/linear_model.hpp"

#include <Eigen/Cholesky>

namespace ecocompute {

LinearModel::LinearModel(std::size_t weights) : matrix_(weights * weights), weights_(weights) {
  for (std::size_t i = 0; i < weights; ++i) matrix_[i * (weights + 1)] = 1;
}

void LinearModel::observe(const Sparse& row, double value, double noise_variance) {
  for (const auto& [i, a] : row) {
    const double scaled = a / noise_variance;
    weights_[i] += scaled * value;
    for (const auto& [j, b] : row) matrix_[(i * weights_.size()) + j] += scaled * b;
  }
}

void LinearModel::solve() {
  const auto n = static_cast<Eigen::Index>(weights_.size());
  if (n == 0) return;
  Eigen::Map<Eigen::MatrixXd> matrix(matrix_.data(), n, n);
  Eigen::Map<Eigen::VectorXd> weights(weights_.data(), n);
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
