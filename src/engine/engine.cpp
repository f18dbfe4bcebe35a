#include "engine/engine.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "engine/command_engine.hpp"
#include "engine/llama/llama_server_engine.hpp"
#include "engine/server/ollama_engine.hpp"
#include "engine/server/server_engine.hpp"
#include "engine/transformers/transformers_engine.hpp"
#include "engine/worker.hpp"

namespace ecocompute {

std::string gguf_model_format(const std::string& precision) {
  return replace_all("gguf-" + lower(precision), "-fp", "-f");
}

std::unique_ptr<EngineLauncher> make_engine(const Plan& plan, const Env& env) {
  const Engine engine = engine_named(plan.engine);
  if (engine == kOllama) return std::make_unique<OllamaEngine>(plan, env);
  if (engine.is_server()) return std::make_unique<ServerEngine>(plan, env);
  if (engine == kCommand) return std::make_unique<CommandEngine>(plan, env);
  if (engine == kTransformers) return std::make_unique<TransformersEngine>(plan, env);
  if (engine == kUsersWorker) return std::make_unique<UserWorker>(plan, env);
  if (engine == kLlamaCpp) return std::make_unique<LlamaServerEngine>(plan, env);
  throw usage_error("unknown engine '" + plan.engine + "'",
                    "`ecocompute measure --help` lists the engines under --engine.");
}

}  // namespace ecocompute
