#include "model/trace.hpp"

namespace ecocompute {

Joules integrate(std::span<const PowerSample> samples) {
  double sum = 0;
  for (std::size_t i = 1; i < samples.size(); ++i) sum += trapezoid(samples[i - 1], samples[i]);
  return Joules(sum);
}

double mean_watts(std::span<const PowerSample> samples) {
  double sum = 0;
  for (const PowerSample& sample : samples) sum += sample.watts;
  return sum / static_cast<double>(samples.size());
}

}  // namespace ecocompute
