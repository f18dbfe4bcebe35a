#include "core/session.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"

namespace ecocompute {

std::string run_variant(const Run& run) {
  if (run.level) return " with " + level_text(*run.level);
  return run.prompt_length ? " with a prompt of " + std::to_string(*run.prompt_length) : "";
}

const ArmFacts& Session::facts_of(const std::string& arm) const {
  const auto found = std::ranges::find(arms, arm, &ArmFacts::arm);
  if (found == arms.end()) throw invalid_input("the session has no arm '" + arm + "'");
  return *found;
}

ArmFacts& Session::facts_of(const std::string& arm) {
  return const_cast<ArmFacts&>(std::as_const(*this).facts_of(arm));
}

const std::optional<Stack>& Session::stack_of(const std::string& arm) const {
  const std::optional<Stack>& own = facts_of(arm).stack;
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
  const auto& own = facts_of(arm).params_b;
  const auto& base = facts_of(plan.baseline().label).params_b;
  return own && base && std::max(*own, *base) > 1.05 * std::min(*own, *base);
}

bool Session::synthetic() const {
  return std::ranges::any_of(plan.arms,
                             [&](const Arm& arm) { return is_synthetic(plan.model_of(arm)); });
}

bool Session::add_warning(const std::string& warning) {
  if (std::ranges::find(warnings, warning) != warnings.end()) return false;
  warnings.push_back(warning);
  return true;
}

}  // namespace ecocompute
