// Student's t distribution.
#pragma once

namespace ecocompute {

/// The value below which `probability` of the distribution lies.
double student_t_quantile(double probability, double degrees_of_freedom);

/// How many standard errors a two-sided 95% interval reaches to each side.
inline double t_95(double degrees_of_freedom) {
  return student_t_quantile(0.975, degrees_of_freedom);
}

}  // namespace ecocompute
