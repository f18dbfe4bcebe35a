// `--engine openai`: servers that speak OpenAI's completions API, one URL for each arm.
#pragma once

#include "engine/engine.hpp"

namespace ecocompute {

class ServerEngine : public EngineLauncher {
 public:
  ServerEngine(const Plan& plan, const Env& env) : EngineLauncher(plan, env) {}

  PreparedArm prepare(const Arm& arm) override;
  std::unique_ptr<Runner> start(const Arm& arm, const PreparedArm& prepared) override;

 protected:
  /// The server's name for each arm's model, by the arm's label, where that is known beforehand.
  std::map<std::string, std::string> models_;

 private:
  void warn_of_sharing(const Arm& arm) const;
};

}  // namespace ecocompute
