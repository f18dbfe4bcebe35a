// The one conclusion of a session, and what the user may do next.
#pragma once

#include <string>

#include "model/session.hpp"
#include "render/terminal_text.hpp"

namespace ecocompute {

struct SessionVerdict {
  /// "Use Q4_K_M.", "Keep FP16.", or why there is no recommendation. It is empty for a session with
  /// one arm.
  std::string headline;
  Tone tone = Tone::strong;
};

SessionVerdict session_verdict(const Session& session);

struct StepAfterSession {
  std::string sentence;
  /// A shell command that follows the sentence, or nothing.
  std::string command;
};

/// The most useful thing to do with the session that is saved in `folder`, which may be nothing.
StepAfterSession step_after_session(const Session& session, const std::string& folder);

}  // namespace ecocompute
