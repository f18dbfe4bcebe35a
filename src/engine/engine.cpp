#include "engine/engine.hpp"

#include "core/engine_traits.hpp"
#include "core/error.hpp"
#include "engine/command_engine.hpp"
#include "engine/llama/llama_server.hpp"
#include "engine/server/ollama_engine.hpp"
#include "engine/server/server_engine.hpp"
#include "engine/transformers/transformers_engine.hpp"
#include "engine/user_worker.hpp"

namespace ecocompute {

std::unique_ptr<Engine> make_engine(const Plan& plan, const Env& env) {
  const EngineTraits engine = traits_of(plan);
  if (engine.is_ollama) return std::make_unique<OllamaEngine>(plan, env);
  if (engine.is_server()) return std::make_unique<ServerEngine>(plan, env);
  if (engine.is_command()) return std::make_unique<CommandEngine>(plan, env);
  if (engine.runs_on_torch) return std::make_unique<TransformersEngine>(plan, env);
  if (engine.is_users_worker) return std::make_unique<UserWorker>(plan, env);
  if (engine.name == kLlamaCpp.name) return std::make_unique<LlamaServerEngine>(plan, env);
  throw usage_error("unknown engine '" + plan.engine + "'");
}

}  // namespace ecocompute
