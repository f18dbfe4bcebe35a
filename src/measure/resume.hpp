// A session may only go on as it began. Each check throws CannotResume, naming what changed.
#pragma once

#include "engine/engine.hpp"
#include "model/session.hpp"

namespace ecocompute {

void require_same_plan(const Plan& earlier, const Plan& now);
void require_same_sensor(const SensorInfo& earlier, const SensorInfo& now);
void require_same_weights(const ArmFacts& earlier, const PreparedArm& now);
void require_same_corpus(const std::optional<Corpus>& earlier, const Corpus& now);

}  // namespace ecocompute
