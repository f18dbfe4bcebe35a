// The conditions under which a session measured each of its arms.
#pragma once

#include <string>

#include "model/session.hpp"

namespace ecocompute {

/// The model that an arm ran, as the user named it.
std::string model_name(const Session& session, const std::string& arm);

/// The arm's settings that its engine and versions do not already tell, as "KEY=VALUE,...".
std::string options_text(const Session& session, const std::string& arm);

/// The conditions of one arm, with its own stack, engine, options and power limit, but with no
/// level of load.
Conditions arm_conditions(const Session& session, const Arm& planned);

/// An arm's result before it has figures: its conditions, with the level among them, and its
/// source. `one_level` is a session of one level, as `at_level` gives it.
Measurement blank_result(const Session& one_level, const Arm& arm);

}  // namespace ecocompute
