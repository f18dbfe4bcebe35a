// `--engine ollama`: a server engine that finds each arm's model among the installed tags.
#pragma once

#include "engine/server/server_engine.hpp"

namespace ecocompute {

class OllamaEngine : public ServerEngine {
 public:
  OllamaEngine(const Plan& plan, const Env& env) : ServerEngine(plan, env) {}

  EngineDescription describe() override;
  std::string default_model() override;
  /// The prepared model is the tag, and its hash Ollama's digest.
  PreparedArm prepare(const Arm& arm) override;
  std::unique_ptr<Runner> start(const Arm& arm, const PreparedArm& prepared) override;

 private:
  std::optional<std::string> tag_of(const Arm& arm, const Json& installed) const;
  [[noreturn]] void name_missing_tags(const Json& installed) const;
};

}  // namespace ecocompute
