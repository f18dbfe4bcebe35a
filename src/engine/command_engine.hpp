// `--engine command`: any shell command that generates {tokens} tokens and exits.
//
// The command loads its model inside the measured window every time. So the energy of a token is
// taken from the slope of energy over several output lengths, in which loading cancels out.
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
