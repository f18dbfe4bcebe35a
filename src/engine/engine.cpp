#include "engine/engine.hpp"

#include "core/error.hpp"
#include "engine/command_engine.hpp"
#include "engine/llama/llama_engine.hpp"
#include "engine/server/server_engine.hpp"
#include "engine/transformers/transformers_engine.hpp"
#include "engine/user_worker.hpp"

namespace ecocompute {

std::unique_ptr<Engine> make_engine(const Plan& plan, Progress& progress) {
  if (plan.engine == "llama.cpp") return std::make_unique<LlamaEngine>(plan, progress);
  if (plan.engine == "openai") return std::make_unique<ServerEngine>(plan, progress);
  if (plan.engine == "command") return std::make_unique<CommandEngine>(plan, progress);
  if (plan.engine == "transformers") return std::make_unique<TransformersEngine>(plan, progress);
  if (plan.engine == "worker") return std::make_unique<UserWorker>(plan, progress);
  throw usage_error("unknown engine '" + plan.engine + "'");
}

}  // namespace ecocompute
