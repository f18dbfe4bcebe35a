// What load adds to the results: how the requests were served, each arm's capacity, and the level
// at which a saving ends.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/session.hpp"

namespace ecocompute {

/// What keeps an arm's requests from being the load that was asked for, over all its runs in a
/// session of one level.
std::vector<Doubt> doubts_about_load(const Session& one_level, const std::string& arm);

/// Returns a reason for doubt if the two mean output lengths are over 5% apart.
std::optional<std::string> unequal_lengths(const Measurement& result, const Measurement& baseline);

/// Adds the counts and latencies of the arm's requests, and any doubt about its own figures.
void add_serving(const Session& one_level, Measurement& result);

/// Withholds the verdict unless the two arms served the same load.
void judge_pair(const Session& one_level, const Measurement& baseline, Measurement& result);

/// Fills `capacity` and `sign_changes` from the results. A fixed batch has neither.
void find_capacities(Session& session);

}  // namespace ecocompute
