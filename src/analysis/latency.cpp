#include "analysis/latency.hpp"

#include <algorithm>
#include <cmath>

#include "base/json.hpp"

namespace ecocompute {

void LatencyHistogram::add(double ms) {
  const int whole_digits = 1 + static_cast<int>(std::log10(std::max(ms, 1.0)));
  ++counts_[rounded(ms, std::max(0, 4 - whole_digits))];
  ++total_;
}

LatencySketch LatencyHistogram::sketch() const {
  const std::int64_t points = std::min<std::int64_t>(total_, 100);
  LatencySketch sketch{.count = total_};
  std::int64_t seen = 0;
  for (const auto& [ms, count] : counts_) {
    seen += count;
    while ((std::ssize(sketch.ms) + 1) * total_ <= seen * points) sketch.ms.push_back(ms);
  }
  return sketch;
}

std::optional<double> latency_percentile(const std::vector<LatencySketch>& sketches,
                                         double percentile) {
  std::map<double, double> weights;
  double total = 0;
  for (const LatencySketch& sketch : sketches) {
    const double each = static_cast<double>(sketch.count) / static_cast<double>(sketch.ms.size());
    for (const double ms : sketch.ms) {
      weights[ms] += each;
      total += each;
    }
  }
  double seen = 0;
  for (const auto& [ms, weight] : weights) {
    seen += weight;
    if (seen >= total * ((percentile / 100) - 1e-9)) return ms;
  }
  return std::nullopt;
}

std::optional<Percentiles> latency_percentiles(const std::vector<LatencySketch>& sketches) {
  const auto middle = latency_percentile(sketches, 50);
  if (!middle) return std::nullopt;
  return Percentiles{*middle, *latency_percentile(sketches, 95), *latency_percentile(sketches, 99)};
}

}  // namespace ecocompute
