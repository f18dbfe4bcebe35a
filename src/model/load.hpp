// Measuring under load: a level of load, and how its requests were served in one run.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace ecocompute {

/// The name of the measurement window, as Conditions::window has it, for results under load.
inline constexpr const char* kLoadWindow = "load";

/// How heavily a server is loaded. At most one of the two fields is set, and a level with neither
/// stands for a fixed batch.
struct LoadLevel {
  /// Requests that arrive each second, however fast the server answers (an open loop).
  std::optional<double> rate;
  /// Requests that are kept in flight, each sent when another ends (a closed loop).
  std::optional<int> concurrency;

  double amount() const { return rate ? *rate : concurrency.value_or(0); }
  bool is_fixed_batch() const { return !rate && !concurrency; }
  bool operator==(const LoadLevel&) const = default;
};

/// The level in words, such as "4 requests a second" or "8 at once".
std::string level_text(const LoadLevel& level);
/// The level as part of a file's name, such as "rate-4" or "concurrency-8".
std::string level_slug(const LoadLevel& level);

/// The distribution of a latency over many requests, in a form that is small enough to save and can
/// be combined with those of other runs.
struct LatencySketch {
  std::int64_t count = 0;
  /// The latencies in ascending order. If there are more than a hundred, these are their
  /// percentiles from 1 to 100.
  std::vector<double> ms;
};

/// What happened to the requests that were due inside one measurement window.
struct Traffic {
  std::int64_t requests = 0;
  /// The requests that were served within every latency limit.
  std::int64_t met = 0;
  /// The requests that missed a latency limit only because the client sent them late.
  std::int64_t missed_by_lag = 0;
  std::int64_t failed = 0;
  /// The requests that cannot fit the context, and so were not sent.
  std::int64_t too_long = 0;
  /// The requests that were cancelled when the level ended.
  std::int64_t unfinished = 0;
  /// How many requests failed, by cause. Only the first few causes are kept.
  std::map<std::string, std::int64_t> failures;
  double mean_output_tokens = 0;
  /// The share of prompt tokens that the server took from its cache.
  double cached_share = 0;
  bool saturated = false;
  /// The share of the load that was missing because requests hung.
  double hung_share = 0;
  /// The requests a second that the server served while more than usual were in flight. It is set
  /// only if that slowed each request down.
  std::optional<double> crowded_rate;
  LatencySketch ttft;
  LatencySketch tpot;
  /// How long after its scheduled time a request was sent.
  std::optional<Percentiles> lag_ms;
  /// The share of the window in which the client itself was held up.
  double stalled_share = 0;
  /// The CPU time that the client used, as a percentage of one core.
  double client_cpu_percent = 0;
};

/// The part of a --workload file that a session uses.
struct WorkloadFacts {
  std::string name;
  /// "Azure", "BurstGPT", "Mooncake", "ShareGPT" or "messages".
  std::string format;
  std::int64_t requests = 0;
  /// The digest of those requests themselves, which does not depend on how the file spells them.
  std::string sha256;
};

}  // namespace ecocompute
