// Traffic: a level of load, and what its requests met with in one run.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/units.hpp"

namespace ecocompute {

/// The `window` of whatever was measured under load.
inline constexpr const char* kLoadWindow = "load";

/// At most one of the two is set. A level with neither stands for a fixed batch.
struct LoadLevel {
  /// Requests a second, whatever the server does: an open loop.
  std::optional<double> rate;
  /// Requests in flight: a closed loop.
  std::optional<int> concurrency;

  double amount() const { return rate ? *rate : concurrency.value_or(0); }
  bool is_fixed_batch() const { return !rate && !concurrency; }
  bool operator==(const LoadLevel&) const = default;
};

/// "4 requests a second", "8 at once".
std::string level_text(const LoadLevel& level);
/// "rate-4", "concurrency-8".
std::string level_slug(const LoadLevel& level);

/// A latency over many requests, small enough to save and fit to pool.
struct LatencySketch {
  std::int64_t count = 0;
  /// Ascending: every value, or of more than a hundred their percentiles from 1 to 100.
  std::vector<double> ms;
};

/// Of the requests that were due inside one window.
struct Traffic {
  std::int64_t requests = 0;
  /// Those that were served within every limit.
  std::int64_t met = 0;
  /// Those that missed a limit only by the time that they were sent late.
  std::int64_t missed_by_lag = 0;
  std::int64_t failed = 0;
  /// Those that cannot fit the context, and so were not sent.
  std::int64_t too_long = 0;
  /// Those that were cancelled at the level's end.
  std::int64_t unfinished = 0;
  /// How many failed, by cause; the first few causes.
  std::map<std::string, std::int64_t> failures;
  double mean_output_tokens = 0;
  /// The share of prompt tokens that the server took from its cache.
  double cached_share = 0;
  bool saturated = false;
  /// The share of the load that was missing because requests hung.
  double hung_share = 0;
  /// Requests a second that it served while more than usual were in flight, if that slowed them.
  std::optional<double> crowded_rate;
  LatencySketch ttft;
  LatencySketch tpot;
  /// How long after its time a request was sent.
  std::optional<Percentiles> lag_ms;
  /// The share of the window in which the client itself was held up.
  double stalled_share = 0;
  /// Of one core.
  double client_cpu_percent = 0;
};

/// The part of a --workload file that a session uses.
struct WorkloadFacts {
  std::string name;
  /// "Azure", "BurstGPT", "Mooncake", "ShareGPT" or "messages".
  std::string format;
  std::int64_t requests = 0;
  /// Of those requests, however the file spells them.
  std::string sha256;
};

}  // namespace ecocompute
