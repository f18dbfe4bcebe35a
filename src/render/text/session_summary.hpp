// What `measure` prints: what was measured, the figures and the verdict.
#pragma once

#include "model/session.hpp"
#include "render/terminal_text.hpp"
#include "render/text/session.hpp"

namespace ecocompute {

/// A brief text is one screen for a usual session. A full one has every table, with the intervals
/// of quality.
TerminalText session_summary(const Session& session, Wording wording, const Terminal& terminal);

}  // namespace ecocompute
