// A session's progress only grows, through cooling, scoring and a forecast that proves wrong.
#include <gtest/gtest.h>

#include "support/simulated_machine.hpp"

namespace ecocompute::simulation {
namespace {

TEST(SessionProgress, NeverFallsAndHasATimeLeftUntilTheEnd) {
  for (const std::string flags : {"--repeats 3 --cooldown 60", "--until-ci 0.01 --max-repeats 7",
                                  "--repeats 2 --lengths 20,60"}) {
    SCOPED_TRACE(flags);
    Machine machine;
    machine.arms["NF4"].tokens_per_s = {100, 3, 50};
    double share = 0;
    bool in_runs = false;
    for (const Status& status : machine.measure(flags + " --iterations 2").statuses) {
      in_runs = !status.activity.empty() && (in_runs || status.activity.starts_with("["));
      if (!in_runs) continue;
      ASSERT_GE(status.share_done, share) << status.activity;
      ASSERT_GT(status.seconds_left, 0) << status.activity;
      share = *status.share_done;
    }
    EXPECT_GT(share, 0.8);
    EXPECT_LT(share, 1);
  }
}

}  // namespace
}  // namespace ecocompute::simulation
