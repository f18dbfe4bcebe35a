// The record of one level of load: each request's row in requests.csv, the sums over them, and how
// much of the load was missing because requests hung.
//
// In a closed loop (a set concurrency), a request that hangs keeps its place, so the server has
// fewer to serve at once, and each token costs more. In an open loop (a set rate), only its own
// tokens are missing.
#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "analysis/latency.hpp"
#include "base/file/files.hpp"
#include "engine/server/completion_stream.hpp"
#include "load/request_source.hpp"
#include "model/load.hpp"
#include "model/plan.hpp"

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

// Judges each request as it ends, writes its row of requests.csv, and keeps only the sums.

/// What happened to one request. Times are in seconds from the level's start.
struct RequestRecord {
  enum class Fate { ok, failed, too_long, unfinished };

  std::int64_t number = 0;
  const WorkloadRow* asked = nullptr;
  double due_s = 0;
  std::optional<double> sent_s;
  double ended_s = 0;
  Fate fate = Fate::ok;
  /// Why it failed or was not sent, fit to be saved.
  std::optional<std::string> error;
  CompletionStream stream;
  Silence longest_silence;
  /// Those of the stream's units that came while energy was counted.
  std::int64_t units_in_window = 0;
};

struct LevelOutcome {
  Traffic traffic;
  /// Output tokens that arrived inside the window, whenever they were asked for.
  std::int64_t tokens = 0;
  /// The mean length of the prompts, as the server counts it.
  std::optional<int> prompt_tokens;
  /// The most tokens that any cancelled request had left.
  int tokens_cancelled = 0;
  /// Whether `tokens` are only chunks, since no request ended to show how many one holds.
  bool counted_chunks = false;
  /// Whether requests kept waiting for each other, and no two ever streamed at once.
  bool in_turns = false;
  /// The share of the window's requests whose tokens came in bursts, and so could not be timed.
  double untimed_share = 0;
  /// The tokens of the requests that succeeded, over those that they asked for.
  double length_share = 1;
  /// The error of one reply that was too short, if more were too short than succeeded.
  std::optional<std::string> mostly_short;
  std::int64_t drafted_tokens = 0;
};

class RequestLog {
 public:
  /// The file's times are `start_s` later, which puts them on the power trace's clock.
  RequestLog(const Plan& plan, const LoadLevel& level, const LevelTimes& times,
             const fs::path& file, double start_s);

  /// From now on, unfinished requests count as missed.
  void set_saturated() { outcome_.traffic.saturated = true; }
  void add(const RequestRecord& request);
  /// Throws unreadable_input if the file could not be written.
  LevelOutcome finish();
  /// Converts a count of CompletionStream's units into requests of the mean length. Call it after
  /// finish().
  double requests_in(double units) const;

 private:
  struct Latency {
    std::int64_t tokens = 0;
    std::optional<double> ttft_ms;
    std::optional<double> tpot_ms;
    bool untimed = false;
    bool met = false;
    bool missed_by_lag = false;
  };

  double tokens_per_unit() const;
  Latency judge(const RequestRecord& request) const;
  void count_tokens(const RequestRecord& request);
  void count_request(const RequestRecord& request, const Latency& latency);
  void write_row(const RequestRecord& request, const Latency& latency);

  const Plan& plan_;
  LevelTimes times_;
  fs::path path_;
  std::ofstream file_;
  double start_s_;
  LevelOutcome outcome_;
  LatencyHistogram ttft_, tpot_, lag_;
  HungRequests hung_;
  double untimed_ = 0;
  /// The requests that failed for too few tokens.
  double short_ = 0;
  /// When the last token came, of the successful request that ended last.
  double last_token_s_ = 0;
  int waited_ = 0;
  int overlapped_ = 0;
  double tokens_ = 0;
  /// The units that came inside the window from streams that ended with no count of tokens.
  double uncounted_units_ = 0;
  /// Sums over the requests that were sent, split by when they were due.
  struct Asked {
    double requests = 0;
    double tokens = 0;
  } in_ramp_, in_window_;
  /// Sums over the requests that succeeded.
  double good_ = 0, good_tokens_asked_ = 0, good_tokens_ = 0, good_units_ = 0;
  double good_prompt_tokens_ = 0, good_cached_tokens_ = 0;
};

}  // namespace ecocompute
