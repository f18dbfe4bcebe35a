// How a session was measured, as a paper's methods section would say it.
#pragma once

#include <string>

#include "core/session.hpp"

namespace ecocompute {

/// Plain text, from what the session recorded.
std::string methods_of(const Session& session);

}  // namespace ecocompute
