#include "analysis/arm_differences.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "model/device.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {
namespace {

std::string against(const auto& own, const auto& baseline) {
  return fmt::format("{} against {}", own, baseline);
}

/// Finds a difference in the engine, or else in the stack. Another Python with the same versions is
/// no difference, but another worker command may do anything.
std::optional<Difference> software_difference(const Session& session, const Arm& arm) {
  const Plan own = plan_for_arm(session.plan, arm);
  const Plan base = plan_for_arm(session.plan, session.plan.baseline());
  const auto& own_stack = session.arm_stack(arm.label);
  const auto& base_stack = session.stack;
  const bool seen = own_stack && base_stack;
  if (seen && own_stack->engine != base_stack->engine) {
    return Difference{"engine", against(own_stack->engine, base_stack->engine)};
  }
  if (own.engine != base.engine) return Difference{"engine", against(own.engine, base.engine)};
  if (const auto changes =
          seen ? stack_changes(*own_stack, *base_stack) : std::vector<std::string>();
      !changes.empty()) {
    return Difference{"stack",
                      replace_all(fmt::to_string(fmt::join(changes, ", ")), " -> ", " against ")};
  }
  if (own.worker_cmd != base.worker_cmd) return Difference{"worker_cmd", "another command"};
  return std::nullopt;
}

/// Finds a difference in the power limit in any repeat, since one such pair moves the mean.
std::optional<Difference> limit_difference(const Session& session, const Arm& arm) {
  if (session.sensor.devices.empty()) return std::nullopt;
  std::map<int, double> baseline_w;
  for (const Run& run : session.runs) {
    if (run.power_limit_w && run.arm == session.plan.baseline().label) {
      baseline_w[run.repeat] = *run.power_limit_w;
    }
  }
  Device card = session.sensor.devices[0];
  for (const Run& run : session.runs) {
    if (run.arm != arm.label || !run.power_limit_w || !baseline_w.contains(run.repeat)) continue;
    card.power_limit_w = baseline_w[run.repeat];
    if (has_same_limit(card, run.power_limit_w)) continue;
    return Difference{"power_limit", against(*run.power_limit_w, *card.power_limit_w) + " W"};
  }
  return std::nullopt;
}

/// What the engine says that it used, else what it was asked to.
std::string option_in_use(const Session& session, const Arm& arm, const std::string& key) {
  const ArmFacts& facts = session.arm_facts(arm.label);
  if (key == "threads") {
    const auto threads = facts.threads ? facts.threads : plan_for_arm(session.plan, arm).threads;
    if (threads) return std::to_string(*threads);
  }
  const auto setting = facts.settings.find(key);
  return setting != facts.settings.end() ? setting->second
                                         : arm.option(key).value_or("the default");
}

}  // namespace

bool drafts_tokens(const Session& session, const std::string& arm) {
  const auto is_set = [&](const ArmFacts& facts) {
    return facts.arm == arm && facts.settings.contains(kDraftingSetting);
  };
  const auto drafted = [&](const Run& run) { return run.arm == arm && run.drafted_tokens; };
  return std::ranges::any_of(session.arms, is_set) || std::ranges::any_of(session.runs, drafted);
}

std::vector<Difference> differences_from_baseline(const Session& session,
                                                  const std::string& label) {
  const Arm& baseline = session.plan.baseline();
  const auto arm = std::ranges::find(session.plan.arms, label, &Arm::label);
  std::vector<Difference> found;
  if (arm == session.plan.arms.end() || label == baseline.label) return found;
  if (arm->precision != baseline.precision) {
    found.push_back({"precision", against(arm->precision, baseline.precision)});
  }
  if (session.has_own_model(label)) {
    found.push_back(
        {"model", fmt::format("{:.3g}B against {:.3g}B", *session.arm_facts(label).params_b,
                              *session.arm_facts(baseline.label).params_b)});
  }
  if (auto software = software_difference(session, *arm)) found.push_back(std::move(*software));
  if (auto limit = limit_difference(session, *arm)) found.push_back(std::move(*limit));
  if (const bool drafts = drafts_tokens(session, label);
      drafts != drafts_tokens(session, baseline.label)) {
    found.push_back({kDraftingSetting, drafts ? against("on", "off") : against("off", "on")});
  }
  for (const std::string key : {"threads", "kv_cache", "flash_attention"}) {
    if (arm->option(key) == baseline.option(key)) continue;
    const std::string own = option_in_use(session, *arm, key);
    const std::string base = option_in_use(session, baseline, key);
    if (own != base) found.push_back({key, against(own, base)});
  }
  return found;
}

std::vector<std::string> difference_keys(const Session& session, const std::string& arm) {
  std::vector<std::string> keys;
  for (const Difference& each : differences_from_baseline(session, arm)) keys.push_back(each.key);
  return keys;
}

std::string differences_text(const Session& session, const std::string& arm) {
  std::vector<std::string> parts;
  for (const auto& [key, detail] : differences_from_baseline(session, arm)) {
    parts.push_back(fmt::format("{} ({})", key == "power_limit" ? "power limit" : key, detail));
  }
  return parts.empty() ? "nothing that could be seen" : fmt::to_string(fmt::join(parts, " and "));
}

std::optional<int> longest_prompt(const Session& session, const std::string& arm,
                                  std::optional<int> asked) {
  std::optional<int> tokens;
  for (const Run& run : session.runs) {
    if (run.ok() && run.arm == arm && run.prompt_length == asked)
      tokens = std::max(tokens, run.prompt_tokens);
  }
  return tokens;
}

std::optional<std::string> unequal_prompts(const Session& session, const std::string& arm) {
  const std::string& baseline = session.plan.baseline().label;
  // Servers of one model read the same words, in another order. Others only come near.
  const bool same_text =
      !session.has_own_model(arm) && std::ranges::all_of(session.plan.arms, [&](const Arm& each) {
        return arm_engine(session.plan, each).is_server();
      });
  std::vector<std::optional<int>> lengths(1);
  for (const int length : session.plan.other_prompt_lengths()) lengths.emplace_back(length);
  for (const auto& asked : lengths) {
    const auto own = longest_prompt(session, arm, asked);
    const auto base = longest_prompt(session, baseline, asked);
    if (!own || !base || std::abs(*own - *base) <= 4 + ((same_text ? 0.02 : 0.12) * *base))
      continue;
    return fmt::format("{} read a prompt of {} tokens, but {} read one of {}", arm, *own, baseline,
                       *base);
  }
  return std::nullopt;
}

}  // namespace ecocompute
