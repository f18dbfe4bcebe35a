// A session under load in words: the answer for each arm, and remarks on each level.
#pragma once

#include <string>

#include "core/session.hpp"

namespace ecocompute {

/// The result of one arm: "FP8 saves 12 to 31% up to 16 requests a second, and holds your limits to
/// 24 where BF16 holds 16." `arm` is an index into the plan's arms. The baseline's sentence gives
/// only its capacity, the highest load that it served within the limits.
std::string load_sentence(const Session& session, std::size_t arm);

/// The sentences that follow load_sentence: why a verdict was withheld, the effect of the host's
/// power, the change in perplexity, and what else besides precision sets the arm apart.
std::string load_caveats(const Session& session, std::size_t arm);

/// What went wrong at one level of load: "saturated, 3 unfinished, 1 failed".
std::string load_remarks(const Measurement& result);

}  // namespace ecocompute
