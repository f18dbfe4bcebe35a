// A session for the terminal.
#pragma once

#include <string>

#include "core/session.hpp"

namespace ecocompute {

/// What was measured, a table of the arms, and the verdict last.
std::string session_text(const Session& session);

}  // namespace ecocompute
