// The record of one level of load: each request's row in requests.csv, the sums over them, and how
// much of the load was missing because requests hung.
//
// In a closed loop (a set concurrency), a request that hangs keeps its place, so the server has
// fewer to serve at once, and each token costs more. In an open loop (a set rate), only its own
// tokens are missing.
#pragma once

#include <vector>

#include "core/load.hpp"
#include "stats/latency.hpp"
#include "traffic/request_source.hpp"

namespace ecocompute {

/// A time in which a request gave no token, in seconds from the level's start.
struct Silence {
  double from_s = 0;
  double to_s = 0;

  double seconds() const { return to_s - from_s; }
};

class HungRequests {
 public:
  /// `lengths_vary` where a workload gives them, so that some requests rightly take much longer.
  HungRequests(const LoadLevel& level, const LevelTimes& times, bool lengths_vary)
      : level_(level), times_(times), lengths_vary_(lengths_vary) {}

  /// Records a request that succeeded. Call it in the order in which they end.
  void add_success(double sent_s, double ended_s);
  /// Records a request's longest silence. It is `unbroken` if it lasted until the request was
  /// cancelled.
  void add_silence(const Silence& silence, bool unbroken);

  /// The share of the load that was missing, from 0 to 1.
  double missing_share() const;

 private:
  struct Success {
    double sent_s = 0;
    double ended_s = 0;
  };

  /// The length of a silence without its wait in the queue, during which only earlier requests were
  /// served.
  double seconds_past_its_turn(const Silence& silence) const;

  LoadLevel level_;
  LevelTimes times_;
  bool lengths_vary_;
  /// How long the requests that succeeded took.
  LatencyHistogram durations_;
  double latest_sent_s_ = 0;
  /// This is filled only in a closed loop.
  std::vector<Success> successes_;
  std::vector<Silence> broken_;
  std::vector<Silence> unbroken_;
};

}  // namespace ecocompute
