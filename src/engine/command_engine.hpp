// `--engine command`: any shell command that generates {tokens} tokens and exits.
//
// It loads its model inside the window every time, so only the slope over several lengths counts.
#pragma once

#include "engine/engine.hpp"

namespace ecocompute {

class CommandEngine : public EngineLauncher {
 public:
  CommandEngine(const Plan& plan, const Env& env) : EngineLauncher(plan, env) {}

  PreparedArm prepare(const Arm& arm) override;
  std::unique_ptr<Runner> start(const Arm& arm, const PreparedArm& prepared) override;
  bool loads_inside_window() const override { return true; }
};

}  // namespace ecocompute
