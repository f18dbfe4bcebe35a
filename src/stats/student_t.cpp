#include "stats/student_t.hpp"

#include <boost/math/distributions/students_t.hpp>

namespace ecocompute {

double student_t_quantile(double probability, double degrees_of_freedom) {
  namespace policies = boost::math::policies;
  using InDoubles = policies::policy<policies::promote_double<false>>;
  return quantile(boost::math::students_t_distribution<double, InDoubles>(degrees_of_freedom),
                  probability);
}

}  // namespace ecocompute
