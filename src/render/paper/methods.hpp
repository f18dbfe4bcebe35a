// How a session was measured, as a paper's methods section would say it.
#pragma once

#include <string>

#include "core/session.hpp"

namespace ecocompute {

/// One paragraph of plain text, made from what the session recorded. The caller escapes it.
std::string methods_of(const Session& session);

}  // namespace ecocompute
