// A cell's name depends on the paths in its settings, but not on what those files hold. So a change
// in their content is detected separately.
#pragma once

#include <optional>
#include <string>

#include "core/session.hpp"
#include "sweep/attempt.hpp"

namespace ecocompute {

/// Fingerprints the files of the plan's local models: those of its arms, and those that its
/// commands name.
Fingerprints model_fingerprints(const Plan& plan);

/// Says which workload, quality text or model is no longer what `session` measured, if any is. A
/// file that is gone changes nothing: people delete models once they have their results.
std::optional<std::string> changed_input(const Session& session, const Fingerprints& models);

}  // namespace ecocompute
