#include "sweep/preparation.hpp"

#include <fmt/format.h>

#include <map>

#include "base/error.hpp"
#include "catalog/engine.hpp"
#include "measure/study.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {
namespace {

/// Each cell will repeat its own notes and warnings; here they only show that work goes on.
class StatusOnlyLog : public Log {
 public:
  explicit StatusOnlyLog(const Env& next) : next_(next) {}
  void note(const std::string& line) override { next_.status(line); }
  void status(const Status& status) override { next_.status(status); }

 private:
  const Env& next_;
};

/// The settings that decide what is fetched, installed or converted.
SettingTexts preparation_settings(const Task& task, bool elsewhere) {
  SettingTexts needs = task.cell().settings;
  for (const Setting& setting : described_plan_settings()) {
    if (setting.effect == SettingEffect::workload) needs.erase(setting.name);
  }
  if (const auto& device = task.allocations.front()->device) needs["device"] = {*device};
  if (!elsewhere) return needs;
  needs["sensor"] = {"none"};
  // transformers quantizes as it loads, and would refuse here what needs the job's card.
  if (const Plan& plan = task.cell().plan;
      engine_named(plan.engine) == kTransformers && !needs.contains("arm-option")) {
    needs["engine"] = {plan.engine};
    needs["precision"] = {plan.baseline().precision};
  }
  return needs;
}

std::optional<std::string> failure_to_prepare(const SettingTexts& needs, const Env& env) {
  try {
    StatusOnlyLog passing(env);
    prepare_study(read_plan_request(needs), env.with_log(passing));
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    env.warn(error.describe());
    return error.describe();
  }
}

}  // namespace

void prepare_tasks(std::vector<Task>& tasks, bool elsewhere, const Env& env) {
  std::map<SettingTexts, std::optional<std::string>> failures;
  std::vector<Task> ready;
  for (const Task& task : tasks) {
    const auto [entry, is_new] = failures.try_emplace(preparation_settings(task, elsewhere));
    auto& [needs, failure] = *entry;
    if (is_new) {
      const Plan& plan = task.cell().plan;
      env.note(fmt::format("Preparing {} for {}.", plan.model.empty() ? "the model" : plan.model,
                           plan.engine));
      failure = failure_to_prepare(needs, env);
    }
    if (failure) task.status->fail(*failure);
    if (!failure) ready.push_back(task);
  }
  tasks = std::move(ready);
}

}  // namespace ecocompute
