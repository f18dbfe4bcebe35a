// Whether requests that were sent together were served together.
#pragma once

#include <span>

namespace ecocompute {

/// From when the batch was sent.
struct StreamTimes {
  double first_token_s = 0;
  double end_s = 0;
};

enum class Overlap { together, in_turns, unknown };

/// The most that were between their first token and their end at any moment.
int most_at_once(std::span<const StreamTimes> streams);

/// `jitter_s` is how far apart whole replies may end by chance.
Overlap overlap_of(std::span<const StreamTimes> streams, double jitter_s);

}  // namespace ecocompute
