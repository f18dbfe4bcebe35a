// Checks that an engine works on the metered devices, and says when a card is left unused.
#pragma once

#include <optional>
#include <string>

#include "engine/engine.hpp"
#include "protocol/unmetered_cards.hpp"

namespace ecocompute {

/// For an engine that leaves `card`, or a metered one, unused: which card, why, and the remedy.
std::optional<std::string> unused_card_warning(const Plan& plan, const SensorInfo& sensor,
                                               const SensorInfo& card,
                                               const EngineDescription& engine);

/// The cards that the engine might work on although they are not metered. A resident server or a
/// command need not heed the variables that hide them, unless it has said that it is `on_cpu`.
UnmeteredCards cards_to_watch(const Plan& plan, const SensorInfo& sensor, bool on_cpu,
                              const Env& env);

}  // namespace ecocompute
