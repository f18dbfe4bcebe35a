#include "engine/server/server_runner.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace ecocompute {

TEST(Overlap, AShortSecondWaveIsStillAWave) {
  std::vector<StreamTimes> streams(4, {.first_token_s = 0.1, .end_s = 3});
  EXPECT_EQ(judge_overlap(streams, 0), Overlap::together);
  streams.push_back({.first_token_s = 3.05, .end_s = 4});
  EXPECT_EQ(most_at_once(streams), 4);
  EXPECT_EQ(judge_overlap(streams, 0), Overlap::in_turns);
}

TEST(Overlap, StreamsThatOnlyTouchTookTurns) {
  EXPECT_EQ(judge_overlap(std::vector<StreamTimes>{{0.1, 1.01}, {1, 2}}, 0), Overlap::in_turns);
}

}  // namespace ecocompute
