// Holds an engine's work to where the meter looks, and says when a card is left unused.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/engine.hpp"

namespace ecocompute {

/// For an engine that leaves `card`, or a metered one, unused: which card, why, and the remedy.
std::optional<std::string> unused_card_warning(const Plan& plan, const SensorInfo& sensor,
                                               const SensorInfo& card,
                                               const EngineDescription& engine);

/// `engine`, but a run fails if it loads on a card that is not metered. Under RAPL it also fails if
/// a card works while it generates, unless the engine has said that it is `on_cpu`: a resident
/// server or a command need not heed the variables that hide the cards. All must outlive the
/// result.
std::unique_ptr<Engine> with_place_checks(Engine& engine, const Plan& plan,
                                          const SensorInfo& sensor, bool on_cpu,
                                          Progress& progress);

}  // namespace ecocompute
