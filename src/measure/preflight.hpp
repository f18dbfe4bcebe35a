// What is checked and told to the user before the first run: what will be measured, how long it
// will take, what weakens the result, and which cards are unused or unmetered.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/engine.hpp"
#include "measure/protocol/unmetered_cards.hpp"
#include "model/session.hpp"

namespace ecocompute {

/// The arms, the model, the card and the time.
std::string describe_measurement(const Session& session, double expected_seconds);
/// The repeats, their workload and their order.
std::string describe_schedule(const Session& session);
/// Which level of the protocol each arm's reports can reach, which matters for a submission.
std::string describe_protocol_levels(const Session& session);

/// Warnings about settings of the plan that weaken the result.
std::vector<std::string> plan_warnings(const Session& session);

// Checks that an engine works on the metered devices, and says when a card is left unused.

/// For an engine that leaves `card`, or a metered one, unused: which card, why, and the remedy.
std::optional<std::string> unused_card_warning(const Plan& plan, const SensorInfo& sensor,
                                               const SensorInfo& card,
                                               const EngineDescription& engine);

/// The cards that the engine might work on although they are not metered. A resident server or a
/// command need not heed the variables that hide them, unless it has said that it is `on_cpu`.
UnmeteredCards cards_to_watch(const Plan& plan, const SensorInfo& sensor, bool on_cpu,
                              const Env& env);

}  // namespace ecocompute
