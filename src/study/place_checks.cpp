#include "study/place_checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/engine.hpp"
#include "core/text.hpp"
#include "sensor/choice.hpp"
#include "study/card_locks.hpp"

namespace ecocompute {

std::optional<std::string> unused_card_warning(const Plan& plan, const SensorInfo& sensor,
                                               const SensorInfo& card,
                                               const EngineDescription& engine) {
  const SensorInfo& unused = sensor.meters_gpu() ? sensor : card;
  if (!unused.present()) return std::nullopt;
  const std::string& name = unused.devices.at(0).name;
  if (plan.sensor == "rapl") {
    return fmt::format(
        "--sensor rapl meters the CPU alone, so {} is hidden from the engine. Leave --sensor out "
        "to "
        "measure on the card.",
        name);
  }
  if (!EnginePlace{engine.backend}.on_cpu()) return std::nullopt;
  return std::string(trim(fmt::format("The engine runs on the CPU, so {} is {}. {}", name,
                                      sensor.meters_gpu()   ? "metered but does no work"
                                      : sensor.is_command() ? "not used"
                                                            : "neither used nor metered",
                                      engine.way_to_card)));
}

UnmeteredCards cards_to_watch(const Plan& plan, const SensorInfo& sensor, bool on_cpu,
                              const Env& env) {
  const bool may_stray = std::ranges::any_of(
      plan.arms, [&](const Arm& arm) { return !keeps_to_its_cards(arm_engine(plan, arm)); });
  if (sensor.kind == "rapl" ? on_cpu : !(sensor.meters_gpu() && may_stray))
    return UnmeteredCards(env);
  return {sensor, [env](const Device& card) { return is_device_locked(card, env); }, env};
}

}  // namespace ecocompute
