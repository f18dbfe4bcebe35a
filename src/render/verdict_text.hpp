// A session's answer in words: the change, why, and what to do.
#pragma once

#include <string>
#include <vector>

#include "core/session.hpp"

namespace ecocompute {

/// The verdict on one arm at a fixed batch: "NF4 costs 17% more energy (14 to 19, n = 3): 19% less
/// power, for 44% longer. Keep FP16."
std::string verdict_sentence(const Session& session, const Measurement& result);

/// A sentence for each arm but the baseline and, with several, one that names the best or a tie.
std::vector<std::string> verdict_sentences(const Session& session);

}  // namespace ecocompute
