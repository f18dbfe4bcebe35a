#include "engine/server/overlap.hpp"

#include <algorithm>
#include <vector>

namespace ecocompute {

int most_at_once(std::span<const StreamTimes> streams) {
  std::vector<std::pair<double, int>> changes;
  for (const StreamTimes& stream : streams) {
    changes.insert(changes.end(), {{stream.first_token_s, 1}, {stream.end_s, -1}});
  }
  std::ranges::sort(changes);
  int now = 0;
  int most = 1;
  for (const auto& [time, change] : changes) most = std::max(most, now += change);
  return most;
}

Overlap overlap_of(std::span<const StreamTimes> streams, double jitter_s) {
  // Streams that take turns can seem to touch, when their bytes are read late.
  constexpr double least_share = 0.6;
  constexpr double shortest_stream_s = 0.005;
  const auto [first, last] = std::ranges::minmax(streams, {}, &StreamTimes::end_s);
  double mean_s = 0;
  for (const StreamTimes& stream : streams) {
    mean_s += (stream.end_s - stream.first_token_s) / static_cast<double>(streams.size());
  }
  if (mean_s > std::max(shortest_stream_s, 0.1 * first.end_s)) {
    const double start_s = std::ranges::min(streams, {}, &StreamTimes::first_token_s).first_token_s;
    const bool none_waited = most_at_once(streams) == std::ssize(streams);
    return none_waited && mean_s > least_share * (last.end_s - start_s) ? Overlap::together
                                                                        : Overlap::in_turns;
  }
  // The replies came whole, so only their ends tell.
  const bool staggered =
      first.end_s < least_share * last.end_s && last.end_s - first.end_s > jitter_s;
  return staggered ? Overlap::in_turns : Overlap::unknown;
}

}  // namespace ecocompute
