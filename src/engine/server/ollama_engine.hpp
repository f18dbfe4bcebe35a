// `--engine ollama`: a server engine that finds each arm's model among the installed tags.
#pragma once

#include "engine/server/ollama_api.hpp"
#include "engine/server/server_engine.hpp"
#include "engine/server/server_runner.hpp"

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
  std::optional<std::string> find_tag(const Arm& arm, const Json& installed) const;
  [[noreturn]] void name_missing_tags(const Json& installed) const;
};

// The start of a run on Ollama. It checks that the right model is loaded, that no other is in
// memory, and that it is on the metered card.

/// Loads the model that `request` names, with its options, and adds to `loaded` what Ollama shows
/// of it. Returns the context's length, if that is shown. Throws measurement_failed.
std::optional<int> load_into_ollama(OllamaApi& ollama, const ServerRun& run, const Json& request,
                                    LoadedModel& loaded);

}  // namespace ecocompute
