// `--engine worker`: anyone's worker, of which only load and generate are required.
#pragma once

#include "engine/worker_engine.hpp"

namespace ecocompute {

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
