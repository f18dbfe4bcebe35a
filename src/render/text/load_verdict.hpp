// The one conclusion of a session under load. It is what `optimize` answers at each rate that was
// measured, so the two commands cannot disagree.
#pragma once

#include <string>

#include "model/session.hpp"
#include "render/text/session_verdict.hpp"

namespace ecocompute {

/// "Use FP16 at 1 request a second, and AWQ at 4 and 8." A rate at which the figures do not settle
/// the choice is left out. The session must have at least two arms.
SessionVerdict load_verdict(const Session& session);

/// `quoted_folder` is the session's folder as a word of a shell command.
StepAfterSession step_after_load(const Session& session, const std::string& quoted_folder);

}  // namespace ecocompute
