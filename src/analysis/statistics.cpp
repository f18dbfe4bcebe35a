#include "analysis/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>
#include <vector>

namespace ecocompute {

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double sample_quantile(std::span<const double> values, double share) {
  std::vector<double> copy(values.begin(), values.end());
  const auto place = copy.begin() + static_cast<long>(share * static_cast<double>(copy.size() - 1));
  std::ranges::nth_element(copy, place);
  return *place;
}

double geometric_mean(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

double standard_deviation(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

std::optional<double> slope(std::span<const double> x, std::span<const double> y) {
  const double x_centre = mean(x);
  const double y_centre = mean(y);
  double covariance = 0;
  double variance = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    covariance += (x[i] - x_centre) * (y[i] - y_centre);
    variance += (x[i] - x_centre) * (x[i] - x_centre);
  }
  if (variance <= 0) return std::nullopt;
  return covariance / variance;
}

double student_t_quantile(double probability, double degrees_of_freedom) {
  namespace policies = boost::math::policies;
  using InDoubles = policies::policy<policies::promote_double<false>>;
  return quantile(boost::math::students_t_distribution<double, InDoubles>(degrees_of_freedom),
                  probability);
}

}  // namespace ecocompute
