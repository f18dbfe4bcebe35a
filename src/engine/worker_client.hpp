// Engines that run as a worker: a child process that reads one JSON request a line and writes one
// reply a line (docs/workers.md). The client for that protocol comes first.
#pragma once

#include <optional>

#include "core/json.hpp"
#include "io/child_process.hpp"

namespace ecocompute {

class WorkerClient {
 public:
  WorkerClient(const Command& command, const Env& env)
      : clock_(env.clock()), process_(command, env) {}

  /// The reply, or nothing if the worker says "unsupported". Throws measurement_failed, with the
  /// worker's last words, if it refuses otherwise, dies or stays silent for `timeout_s`.
  std::optional<Json> try_ask(const Json& request, double timeout_s);

  /// Like try_ask, but "unsupported" fails too.
  Json ask(const Json& request, double timeout_s);

  /// Throws measurement_failed for a reply that breaks the protocol.
  [[noreturn]] void fail(const std::string& cause) const;
  std::string last_words() const { return process_.last_words(); }

 private:
  Json await_reply(const std::string& operation, double timeout_s);

  const Clock& clock_;
  ChildProcess process_;
};

}  // namespace ecocompute
