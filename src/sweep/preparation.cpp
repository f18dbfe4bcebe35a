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

/// The cell's settings as this machine can prepare them, though the cell may run `elsewhere`.
SettingTexts settings_to_prepare(const Task& task, bool elsewhere) {
  SettingTexts needs = task.cell().settings;
  if (const auto& device = task.allocations.front()->device) needs["device"] = {*device};
  if (!elsewhere) return needs;
  needs["sensor"] = {"none"};
  needs.erase("sensor-cmd");
  // transformers quantizes as it loads, and would refuse here what needs the job's card.
  if (const Plan& plan = task.cell().plan;
      engine_named(plan.engine) == kTransformers && !needs.contains("arm-option")) {
    needs["engine"] = {plan.engine};
    needs["precision"] = {plan.baseline().precision};
  }
  return needs;
}

/// The settings that decide what is fetched, installed or converted. The sensor's command stays,
/// because it chooses the sensor.
SettingTexts without_workload(SettingTexts settings) {
  for (const Setting& setting : described_plan_settings()) {
    if (setting.effect == SettingEffect::workload && setting.name != "sensor-cmd")
      settings.erase(setting.name);
  }
  return settings;
}

/// One cell's workload should not fail the others that share its models, so it is left out. But the
/// default workload may not go with the other settings, as with a rate that only short requests
/// allow.
void prepare_for_any_workload(const SettingTexts& settings, const Env& env) {
  const SettingTexts shared = without_workload(settings);
  try {
    prepare_study(read_plan_request(shared), env);
  } catch (const Error& error) {
    const bool is_refusal =
        error.code() == ExitCode::usage || error.code() == ExitCode::invalid_input;
    if (!is_refusal || shared == settings) throw;
    prepare_study(read_plan_request(settings), env);
  }
}

std::optional<std::string> failure_to_prepare(const SettingTexts& settings, const Env& env) {
  try {
    StatusOnlyLog passing(env);
    prepare_for_any_workload(settings, env.with_log(passing));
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
    const SettingTexts settings = settings_to_prepare(task, elsewhere);
    const auto [entry, is_new] = failures.try_emplace(without_workload(settings));
    std::optional<std::string>& failure = entry->second;
    if (is_new) {
      const Plan& plan = task.cell().plan;
      env.note(fmt::format("Preparing {} for {}.", plan.model.empty() ? "the model" : plan.model,
                           plan.engine));
      failure = failure_to_prepare(settings, env);
    }
    if (failure) task.status->fail(*failure);
    if (!failure) ready.push_back(task);
  }
  tasks = std::move(ready);
}

}  // namespace ecocompute
