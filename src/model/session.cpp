#include "model/session.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "catalog/model.hpp"
#include "model/conditions.hpp"

namespace ecocompute {

std::string run_variant(const Run& run) {
  if (run.level) return " with " + level_text(*run.level);
  return run.prompt_length ? " with a prompt of " + std::to_string(*run.prompt_length) : "";
}

std::span<const Measurement> Session::results_at(const LoadLevel& level) const {
  const auto first = std::ranges::find(results, level, load_level);
  return {first, first == results.end() ? 0 : plan.arms.size()};
}

std::vector<const Measurement*> Session::results_for_arm(std::size_t arm) const {
  std::vector<const Measurement*> found;
  for (std::size_t i = arm; i < results.size(); i += plan.arms.size()) found.push_back(&results[i]);
  return found;
}

const ArmFacts& Session::arm_facts(const std::string& arm) const {
  const auto found = std::ranges::find(arms, arm, &ArmFacts::arm);
  if (found == arms.end()) throw invalid_input("the session has no arm '" + arm + "'");
  return *found;
}

ArmFacts& Session::arm_facts(const std::string& arm) {
  return const_cast<ArmFacts&>(std::as_const(*this).arm_facts(arm));
}

const std::optional<Stack>& Session::arm_stack(const std::string& arm) const {
  const std::optional<Stack>& own = arm_facts(arm).stack;
  return own ? own : stack;
}

std::optional<double> Session::params_b() const {
  if (plan.params_b) return plan.params_b;
  for (const auto& facts : arms) {
    if (facts.params_b) return facts.params_b;
  }
  return std::nullopt;
}

bool Session::has_own_model(const std::string& arm) const {
  return are_different_sizes(arm_facts(arm).params_b, arm_facts(plan.baseline().label).params_b);
}

bool Session::synthetic() const {
  return std::ranges::any_of(plan.arms,
                             [&](const Arm& arm) { return is_synthetic(plan.arm_model(arm)); });
}

bool Session::add_warning(const std::string& warning) {
  if (std::ranges::find(warnings, warning) != warnings.end()) return false;
  warnings.push_back(warning);
  return true;
}

LoadLevel load_level(const Measurement& result) {
  const Conditions& conditions = result.conditions;
  if (conditions.window != kLoadWindow) return {};
  if (conditions.rate) return {.rate = conditions.rate};
  return {.concurrency = conditions.batch_size};
}

std::string device_names(const SensorInfo& sensor) {
  std::vector<std::string> names;
  for (const Device& device : sensor.devices) {
    if (std::ranges::find(names, device.name) == names.end()) names.push_back(device.name);
  }
  return fmt::to_string(fmt::join(names, " + "));
}

std::string engine_name(const Session& session, const std::string& arm) {
  if (const auto& stack = session.arm_stack(arm)) return stack->engine;
  const Plan& plan = session.plan;
  const auto found = std::ranges::find(plan.arms, arm, &Arm::label);
  return found == plan.arms.end() ? plan.engine : found->option("engine").value_or(plan.engine);
}

}  // namespace ecocompute
