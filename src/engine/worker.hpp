// Engines that run as a worker: a child process that reads one JSON request a line and writes one
// reply a line (docs/workers.md). The client for that protocol comes first.
#pragma once

#include <optional>

#include "base/json.hpp"
#include "base/process/child_process.hpp"
#include "engine/engine.hpp"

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
  std::string log_tail() const { return process_.log_tail(); }

 private:
  Json await_reply(const std::string& operation, double timeout_s);

  const Clock& clock_;
  ChildProcess process_;
};

// Engines that speak the worker protocol. Ours derive from this and add how models are found.

class WorkerEngine : public EngineLauncher {
 public:
  EngineDescription describe() override;
  std::unique_ptr<Runner> start(const Arm& arm, const PreparedArm& prepared) override;

 protected:
  using EngineLauncher::EngineLauncher;

  /// How to start the worker. Called for every process, so slow set-up must be remembered.
  virtual Command worker_command() = 0;

  /// worker_command(), confined to the metered cards.
  Command confined_command();
  /// Sends one request to a process of its own; nothing if the worker says "unsupported".
  std::optional<Json> ask_once(const Json& request, double timeout_s);
  /// Sends a request that works on files, such as quantizing. It may take up to a day, and a
  /// failure is thrown as unreadable_input with `remedy`.
  Json ask_about_files(const Json& request, const std::string& remedy);
  static EngineDescription description_in(const Json& reply);
};

// `--engine worker`: anyone's worker, of which only load and generate are required.

class UserWorker : public WorkerEngine {
 public:
  UserWorker(const Plan& plan, const Env& env) : WorkerEngine(plan, env) {}

  EngineDescription describe() override;
  PreparedArm prepare(const Arm& arm) override;

 private:
  Command worker_command() override;

  /// A worker that cannot describe itself is a minimal one, and is not asked to prepare either.
  bool described_ = false;
};

}  // namespace ecocompute
