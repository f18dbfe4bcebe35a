#include "measure/arm_engines.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "measure/arms.hpp"
#include "model/plan_settings.hpp"
#include "sensor/choice.hpp"

namespace ecocompute {

ArmEngines::ArmEngines(Plan& plan, const EngineFactory& make, const Env& env)
    : EngineLauncher(plan, env), whole_(plan) {
  for (std::size_t arm = 0; arm < plan.arms.size(); ++arm) {
    auto group = std::ranges::find_if(groups_, [&](const Group& each) {
      return share_engine(plan, plan.arms[each.arms[0]], plan.arms[arm]);
    });
    if (group == groups_.end()) {
      group = groups_.insert(group, {.plan = plan_for_arm(plan, plan.arms[arm])});
      group->engine = make(group->plan, env);
    }
    group->arms.push_back(arm);
  }
}

EngineLauncher& ArmEngines::updated(Group& group) {
  Arm program = whole_.arms[group.arms[0]];
  program.options.erase("threads");  // each arm brings its own to start()
  group.plan = plan_for_arm(whole_, program);
  group.plan.arms.clear();
  for (const std::size_t arm : group.arms) group.plan.arms.push_back(whole_.arms[arm]);
  group.engine->follow(*this);
  return *group.engine;
}

ArmEngines::Group& ArmEngines::find_group(const Arm& arm) {
  return *std::ranges::find_if(groups_, [&](const Group& group) {
    return share_engine(whole_, whole_.arms[group.arms[0]], arm);
  });
}

EngineDescription ArmEngines::describe() {
  std::vector<EngineDescription> descriptions;
  std::optional<std::string> on_cpu, on_card;
  for (Group& group : groups_) {
    const EngineDescription& description = descriptions.emplace_back(updated(group).describe());
    check_precisions(group.plan, description.precisions);
    for (std::size_t i = 0; i < group.arms.size(); ++i) {
      whole_.arms[group.arms[i]] = group.plan.arms[i];
    }
    const EnginePlace place{description.backend, description.devices};
    if (place.on_cpu()) on_cpu = group.plan.arms[0].label;
    if (place.on_card()) on_card = group.plan.arms[0].label;
  }
  if (on_cpu && on_card && whole_.sensor != "none") {
    throw measurement_failed(
        fmt::format("{} computes on the CPU and {} on a card, and no single sensor measures both",
                    *on_cpu, *on_card),
        "Get both engines onto the card, or compare speeds with --sensor none.");
  }
  // One that may use a card decides the sensor, and is watched for it.
  const auto elsewhere = std::ranges::find_if_not(descriptions, [](const EngineDescription& each) {
    return EnginePlace{each.backend}.on_cpu();
  });
  return elsewhere == descriptions.end() ? descriptions.front() : *elsewhere;
}

PreparedArm ArmEngines::prepare(const Arm& arm) { return updated(find_group(arm)).prepare(arm); }

std::unique_ptr<Runner> ArmEngines::start(const Arm& arm, const PreparedArm& prepared) {
  Group& group = find_group(arm);
  group.plan.prompt_tokens = plan_for_arm(whole_, arm).prompt_tokens;
  return group.engine->start(arm, prepared);
}

}  // namespace ecocompute
