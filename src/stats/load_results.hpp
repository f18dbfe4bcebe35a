// From runs under load to each level's results, each arm's capacity, and where a saving ends.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/session.hpp"

namespace ecocompute {

/// The session as if it had only that level, and no results yet. Each arm then has one run in a
/// repeat, so whatever pairs the runs of a fixed batch pairs these.
Session at_level(const Session& session, const LoadLevel& level);

/// What keeps a window's requests from being the load that was asked for.
struct Flaw {
  /// Of the window's work, from 0 to 1.
  double share = 0;
  std::string cause;
  std::string remedy;
};

/// Over all the runs of an arm in a session of one level.
std::vector<Flaw> flaws_of(const Session& one_level, const std::string& arm);

/// Says so if their mean output lengths are over 5% apart.
std::optional<std::string> unequal_lengths(const LoadResult& result, const LoadResult& baseline);

/// Fills `loads`, `capacity` and `sign_changes` from the runs so far.
void compute_load_results(Session& session);

}  // namespace ecocompute
