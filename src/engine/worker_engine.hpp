// Engines that speak the worker protocol. Ours derive from this and add how models are found.
#pragma once

#include "core/json.hpp"
#include "engine/engine.hpp"
#include "io/child_process.hpp"

namespace ecocompute {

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

}  // namespace ecocompute
