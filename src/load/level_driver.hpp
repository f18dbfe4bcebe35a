// Sends one level's requests on time, from a thread of its own, so that nothing else delays them.
//
//   |-- ramp --|======== window ========|-- drain --| what is left is cancelled
//
// A saturated level has no drain. The requests go over real sockets and are timed to the
// microsecond, so this reads the system's clock and not that of an Env.
#pragma once

#include <atomic>
#include <chrono>
#include <future>
#include <optional>
#include <string>
#include <thread>

#include "base/clock.hpp"
#include "engine/server/server_runner.hpp"
#include "load/request_log.hpp"
#include "load/stream_client.hpp"

namespace ecocompute {

/// A server's endpoint and its resolved address. Both must outlive whatever takes this.
struct Target {
  const ServerEndpoint& endpoint;
  const Peer& peer;
};

class LevelDriver {
 public:
  enum class LevelPhase { ramp, window, after };

  /// Starts at once, which is `start_s` on the clock of `file`. Destroying it cancels everything.
  LevelDriver(const Plan& plan, const Target& target, const LoadLevel& level,
              const RequestSource& source, const fs::path& file, double start_s);

  /// The time since the level started.
  double seconds() const { return Seconds(std::chrono::steady_clock::now() - start_).count(); }
  /// Tokens count while this is `window`: whoever meters the energy says when.
  void enter(LevelPhase phase) { phase_ = phase; }
  /// Waits up to `seconds` for the drain's end, and returns the outcome once.
  std::optional<LevelOutcome> outcome_within(double seconds);

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<LevelPhase> phase_ = LevelPhase::ramp;
  std::future<LevelOutcome> outcome_;
  std::jthread thread_;
};

/// Sends one request, and waits up to `timeout_s` for its end while it watches the server. Returns
/// why it failed, if it did.
std::optional<CompletionFault> send_lone_request(const Target& target, const WorkloadRow& request,
                                                 double timeout_s, const Env& env);

}  // namespace ecocompute
