// Percentiles of any number of latencies, in bounded memory. All are by nearest rank.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "model/load.hpp"

namespace ecocompute {

/// Keeps four significant digits, and no more than microseconds.
class LatencyHistogram {
 public:
  void add(double ms);
  LatencySketch sketch() const;

 private:
  std::map<double, std::int64_t> counts_;
  std::int64_t total_ = 0;
};

/// A percentile over the requests of all `sketches` together. It is absent if there are none.
std::optional<double> latency_percentile(const std::vector<LatencySketch>& sketches,
                                         double percentile);
std::optional<Percentiles> latency_percentiles(const std::vector<LatencySketch>& sketches);

}  // namespace ecocompute
