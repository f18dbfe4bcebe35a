// Whether requests that were sent together were served together.
#pragma once

#include <span>

namespace ecocompute {

/// The times of one reply, in seconds since the batch was sent.
struct StreamTimes {
  double first_token_s = 0;
  double end_s = 0;
};

enum class Overlap { together, in_turns, unknown };

/// The most replies that were between their first token and their end at any one moment.
int most_at_once(std::span<const StreamTimes> streams);

/// Judges whether the replies were generated at the same time or one after another. `jitter_s` is
/// how far apart replies that come whole may end by chance.
Overlap overlap_of(std::span<const StreamTimes> streams, double jitter_s);

}  // namespace ecocompute
