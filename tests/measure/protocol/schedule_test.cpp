#include "measure/protocol/schedule.hpp"

#include <gtest/gtest.h>

#include <set>

namespace ecocompute {
namespace {

Plan plan_with(std::size_t arms, std::uint32_t seed) {
  return {.arms = std::vector<Arm>(arms), .seed = seed};
}

TEST(Schedule, GivesEveryArmEveryPositionOnceInEachBlock) {
  for (std::size_t arms = 1; arms <= 7; ++arms) {
    for (std::uint32_t seed = 0; seed < 10; ++seed) {
      for (std::size_t block = 0; block < 3; ++block) {
        std::set<std::pair<std::size_t, std::size_t>> seen;
        for (std::size_t row = 1; row <= arms; ++row) {
          const auto slots =
              schedule_repeat(plan_with(arms, seed), static_cast<int>(block * arms + row));
          std::set<std::size_t> in_repeat;
          for (std::size_t position = 0; position < slots.size(); ++position) {
            seen.emplace(slots[position].arm, position);
            in_repeat.insert(slots[position].arm);
          }
          EXPECT_EQ(in_repeat.size(), arms);
        }
        EXPECT_EQ(seen.size(), arms * arms);
      }
    }
  }
}

TEST(Schedule, FollowsTheSeed) {
  std::set<std::size_t> openers;
  for (std::uint32_t seed = 0; seed < 30; ++seed) {
    EXPECT_EQ(schedule_repeat(plan_with(3, seed), 2), schedule_repeat(plan_with(3, seed), 2));
    openers.insert(schedule_repeat(plan_with(3, seed), 1)[0].arm);
  }
  EXPECT_EQ(openers.size(), 3U);
}

TEST(Schedule, ShufflesTheLengthsOfEachArm) {
  Plan plan = plan_with(2, 7);
  plan.lengths = {64, 320, 576};
  std::set<int> first_lengths;
  for (int repeat = 1; repeat <= 20; ++repeat) {
    std::set<std::pair<std::size_t, int>> runs;
    for (const Slot& slot : schedule_repeat(plan, repeat)) runs.emplace(slot.arm, slot.length);
    EXPECT_EQ(runs.size(), 6U);
    first_lengths.insert(schedule_repeat(plan, repeat)[0].length);
  }
  EXPECT_EQ(first_lengths.size(), 3U);
}

}  // namespace
}  // namespace ecocompute
