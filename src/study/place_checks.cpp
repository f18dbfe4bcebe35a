#include "study/place_checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/engine_traits.hpp"
#include "core/text.hpp"
#include "evidence/models.hpp"
#include "evidence/run_doubts.hpp"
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
      plan.arms, [&](const Arm& arm) { return !keeps_to_its_cards(traits_of(plan, arm)); });
  if (sensor.kind == "rapl" ? on_cpu : !(sensor.meters_gpu() && may_stray))
    return UnmeteredCards(env);
  return {sensor, [env](const Device& card) { return is_device_locked(card, env); }, env};
}

std::optional<double> least_weight_bytes(const Plan& plan, const Arm& arm,
                                         std::optional<double> params_b) {
  if (!params_b) params_b = plan.params_b;
  if (!params_b && !traits_of(plan, arm).loads_models()) {
    // A name may round its size up by a tenth.
    const auto named_b = facts_from_name(arm.served_model.value_or(plan.model)).params_b;
    if (named_b) params_b = 0.9 * *named_b;
  }
  const auto bits = nominal_bits(arm.precision);
  if (!params_b || !bits) return std::nullopt;
  return *params_b * 1e9 * *bits / 8;
}

}  // namespace ecocompute
