// A session's results in words: the summary that `measure` prints, and the verdict sentences that
// the HTML page and a paper share with it.
#pragma once

#include <string>

#include "core/session.hpp"

namespace ecocompute {

/// What was measured, a table of the arms, and the verdict last.
std::string session_text(const Session& session);

}  // namespace ecocompute
