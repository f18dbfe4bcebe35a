// A session under load in words: the answer for each arm, and remarks on each level.
#pragma once

#include <string>

#include "core/session.hpp"

namespace ecocompute {

/// "FP8 saves 12 to 31% up to 16 requests a second, and holds your limits to 24 where BF16 holds
/// 16." `arm` is a position in the plan; the baseline's sentence is of its capacity alone.
std::string load_sentence(const Session& session, std::size_t arm);

/// What follows that: verdicts that were withheld, quality, and what else the arm differs in.
std::string load_caveats(const Session& session, std::size_t arm);

/// "saturated, 3 unfinished, 1 failed".
std::string load_remarks(const Measurement& result);

}  // namespace ecocompute
