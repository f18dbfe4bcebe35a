// `--engine transformers`: finds a Python and the checkpoints for workers/transformers.
#pragma once

#include "engine/model_source.hpp"
#include "engine/transformers/stack_choice.hpp"
#include "engine/worker.hpp"

namespace ecocompute {

class TransformersEngine : public WorkerEngine {
 public:
  TransformersEngine(const Plan& plan, const Env& env) : WorkerEngine(plan, env) {}

  EngineDescription describe() override;
  std::string default_model() override;
  PreparedArm prepare(const Arm& arm) override;

 private:
  Command worker_command() override;

  /// The interpreter and its options; installs the environment if need be.
  std::vector<std::string> find_python();
  WantedStack wanted_stack() const;
  void require_fitting_torch(const WantedStack& stack) const;
  /// Asks the worker about a checkpoint, moving to a newer transformers if only that may know it.
  void check_checkpoint(const std::string& folder, const std::string& precision);
  void warn_of_unmet_versions(const Json& description);
  void require_precisions(const Json& description) const;
  void require_metered_place() const;
  ModelSource synthetic_checkpoint(const std::string& model);

  std::vector<std::string> python_;
  /// Why the worker computes on the CPU; absent if it has a card.
  std::optional<std::string> why_no_card_;
  bool needs_newest_transformers_ = false;
};

}  // namespace ecocompute
