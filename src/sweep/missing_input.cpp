#include "sweep/missing_input.hpp"

#include <fmt/format.h>

#include "catalog/engine.hpp"
#include "catalog/gguf_file.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "engine/hub/hub.hpp"
#include "record/settings.hpp"

namespace ecocompute {
namespace {

void require_file(const std::string& path, const char* what) {
  if (std::error_code absent; fs::exists(path, absent)) return;
  throw unreadable_input(fmt::format("there is no {} '{}'", what, one_line(path)));
}

void require_inputs(const Plan& plan, const Arm& arm, const Env& env) {
  if (plan.python && !env.find_program(*plan.python)) require_file(*plan.python, "Python");
  const Engine engine = engine_named(plan.engine);
  const std::string& model = plan.model_of(arm);
  // A user's worker may mean anything by a model's name.
  if (!engine.loads_models() || engine == kUsersWorker || model.empty()) return;
  if (is_synthetic(model) || HubModelId::parse(model)) return;
  for (const std::string& part : parts_of_split_gguf(model)) {
    require_file(part, "model file or folder");
  }
}

}  // namespace

std::optional<std::string> missing_input(const Plan& plan, const Env& env) {
  try {
    if (plan.quality_text) require_file(*plan.quality_text, "quality text");
    if (plan.workload) require_file(*plan.workload, "workload");
    for (const Arm& arm : plan.arms) require_inputs(plan_for_arm(plan, arm), arm, env);
    return std::nullopt;
  } catch (const Error& error) {
    return error.describe();
  }
}

}  // namespace ecocompute
