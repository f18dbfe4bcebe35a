#include "engine/user_worker.hpp"

#include "core/error.hpp"
#include "io/sha256.hpp"

namespace ecocompute {

Command UserWorker::worker_command() { return Command::shell(plan().worker_cmd.value_or("")); }

EngineDescription UserWorker::describe() {
  try {
    EngineDescription description = WorkerEngine::describe();
    described_ = description.backend || !description.precisions.empty();
    return description;
  } catch (const Error& error) {
    // If the worker is really broken, its first run says so, with its last words.
    if (error.code() != ExitCode::measurement_failed) throw;
    return {};
  }
}

PreparedArm UserWorker::prepare(const Arm& arm) {
  const std::string& model = plan().model_of(arm);
  if (!described_) return {.model = model};
  const std::string key = sha256(to_line({plan().worker_cmd, model, arm.precision})).substr(0, 16);
  const fs::path out = env().cache_folder() / "worker" / key;
  std::error_code if_the_worker_needs_it;
  fs::create_directories(out.parent_path(), if_the_worker_needs_it);
  const auto reply = ask_once(
      {{"op", "prepare"}, {"model", model}, {"precision", arm.precision}, {"out", out.string()}},
      plan().timeout);
  return {.model = reply ? find_string(*reply, "model").value_or(model) : model};
}

}  // namespace ecocompute
