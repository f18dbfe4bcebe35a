// The time that a sweep has left, on a simulated clock.
#include "sweep/progress.hpp"

#include <gtest/gtest.h>

#include <string>

#include "support/simulated_clock.hpp"
#include "sweep/cell_messages.hpp"

namespace ecocompute {
namespace {

/// Six cells, named "0" to "5", which are each forecast to take 10 s.
class SweepTimeLeft : public testing::Test {
 protected:
  SweepTimeLeft() {
    for (int cell = 0; cell < 6; ++cell) progress.add(std::to_string(cell), 10);
  }

  double left(int at_once) { return progress.status("", at_once).seconds_left.value(); }
  double share() { return progress.status("", 1).share_done.value(); }

  SimulatedClock clock;
  SweepProgress progress{clock};
};

TEST_F(SweepTimeLeft, CountsEveryCellAndLearnsFromThoseThatEnded) {
  EXPECT_DOUBLE_EQ(left(1), 60);
  for (int cell = 0; cell < 6; ++cell) {
    progress.start(std::to_string(cell));
    clock.sleep(40);
    progress.finish(std::to_string(cell), true);
    EXPECT_NEAR(left(1), 40 * (5 - cell), 1e-6);
    EXPECT_NEAR(share(), (cell + 1) / 6.0, 1e-6);
  }
}

TEST_F(SweepTimeLeft, ACardThatGetsOneMoreCellDecides) {
  progress.start("0");
  clock.sleep(40);
  progress.finish("0", true);
  EXPECT_NEAR(left(2), 120, 1e-6);
  EXPECT_NEAR(left(8), 40, 1e-6);
  progress.start("1");
  progress.start("2");
  clock.sleep(30);
  EXPECT_NEAR(left(2), 90, 1e-6);
}

TEST_F(SweepTimeLeft, TheFirstCellsOwnForecastCorrectsTheRest) {
  progress.start("0");
  clock.sleep(10);
  progress.report("0", 30);
  EXPECT_NEAR(left(1), 30 + (5 * 40), 1e-6);
}

TEST_F(SweepTimeLeft, ANewCellsFirstGuessDoesNotUndoWhatWasLearnt) {
  progress.start("0");
  clock.sleep(40);
  progress.finish("0", true);
  progress.start("1");
  clock.sleep(0.1);
  progress.report("1", 9.9);
  EXPECT_NEAR(left(1), 200, 5);
}

TEST_F(SweepTimeLeft, CellsThatFailedOrWereFoundRunningTeachNothing) {
  progress.start("0");
  progress.start("1", false);
  clock.sleep(1);
  progress.finish("0", false);
  progress.finish("1", true);
  EXPECT_DOUBLE_EQ(left(1), 40);
}

TEST_F(SweepTimeLeft, ALateCellHasTimeLeftAndARequeuedOneLowersNoShare) {
  progress.start("0");
  clock.sleep(100);
  EXPECT_GT(left(1), 50);
  const double before = share();
  progress.put_back("0");
  EXPECT_DOUBLE_EQ(left(1), 60);
  EXPECT_DOUBLE_EQ(share(), before);
}

TEST(CellMessages, OtherLinesAreIgnored) {
  EXPECT_EQ(parse_cell_message(R"({"status":"cooling","seconds_left":12})")->seconds_left, 12);
  EXPECT_EQ(parse_cell_message(R"({"warning":"busy"})")->kind, CellMessage::Kind::warning);
  EXPECT_FALSE(parse_cell_message("first-1b is complete."));
  EXPECT_FALSE(parse_cell_message("12"));
}

}  // namespace
}  // namespace ecocompute
