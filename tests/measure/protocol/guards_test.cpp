// Runs whose energy cannot be trusted, though every read succeeded, and runs that only look so.
#include <gtest/gtest.h>

#include "support/simulated_machine.hpp"

namespace ecocompute::simulation {
namespace {

void expect_no_recommendation(const Measured& measured, const std::string& arm) {
  const Json& result = measured.result(arm);
  EXPECT_EQ(result.at("recommendation"), "uncertain");
  EXPECT_EQ(result.at("eco_gate"), "lock_fp16");
  EXPECT_NE(result.at("withheld"), nullptr);
  EXPECT_EQ(measured.flat_report(arm).at("recommendation"), "uncertain");
  EXPECT_TRUE(says(measured.text, "No recommendation"));
}

// https://github.com/ggml-org/llama.cpp/issues/5456
TEST(Guards, ASilentFallBackToTheCpuIsRejected) {
  for (const CardSettings& card : {CardSettings(), kNoUtilization}) {
    SCOPED_TRACE(card);
    Machine machine(card);
    machine.when({Operation::load, "NF4"}, [&] { machine.leave_cards(); });
    const Measured measured = machine.measure("", ExitCode::measurement_failed);
    EXPECT_EQ(measured.run("FP16").at("status"), "ok");
    EXPECT_EQ(measured.run("NF4").at("joules"), nullptr);
    EXPECT_TRUE(says(measured.run("NF4").at("error"), "idle"));
    EXPECT_EQ(measured.result("NF4").at("recommendation"), "uncertain");
  }
}

TEST(Guards, TheRunBeforeDoesNotHideAnIdleCard) {
  Machine machine("utilization_window_s=1");
  machine.when({.operation = Operation::load, .run = 2}, [&] { machine.leave_cards(); });
  const Measured measured = machine.measure("--iterations 3", ExitCode::measurement_failed);
  EXPECT_EQ(measured.runs().at(0).at("status"), "ok");
  EXPECT_EQ(measured.runs().at(1).at("status"), "failed");
}

TEST(Guards, ALightLoadIsNotAnIdleCard) {
  Machine machine("utilization=25");
  machine.arms["NF4"].watts = {31};
  EXPECT_EQ(machine.measure().run("NF4").at("status"), "ok");
}

TEST(Guards, ACardThatWasBusyBeforehandGivesNoRecommendation) {
  Machine machine("idle_utilization=40, idle_watts=60");
  const Measured measured = machine.measure("--repeats 2");
  EXPECT_NEAR(measured.result("NF4").at("delta_percent"), -50, 1);
  expect_no_recommendation(measured, "NF4");
  EXPECT_TRUE(says(measured.warnings(), "busy"));
}

TEST(Guards, WorkThatIsJustEndingIsNoNeighbour) {
  Machine machine;
  machine.draw(300, 0.7);
  const Measured measured = machine.measure();
  EXPECT_EQ(measured.result("NF4").at("withheld"), nullptr);
  EXPECT_NEAR(measured.runs().at(0).at("idle_watts"), 30, 1);
}

TEST(Guards, OurOwnLastRunIsNoNeighbour) {
  Machine machine("utilization_window_s=1");
  const Measured measured = machine.measure("--cooldown 0");
  EXPECT_EQ(measured.result("NF4").at("withheld"), nullptr);
  EXPECT_FALSE(says(measured.warnings(), "busy"));
}

TEST(Guards, ANeighbourThatArrivesBetweenRunsIsNoticed) {
  Machine machine;
  machine.when({.run = 1, .call = 3}, [&] { machine.set("idle_utilization=60, idle_watts=150"); });
  expect_no_recommendation(machine.measure("--cooldown 4"), "NF4");
}

TEST(Guards, ANeighbourOnAnotherCardDoesNotMatter) {
  Machine machine("cards=2");
  machine.set("watts=400", -5, 1);
  EXPECT_EQ(machine.measure().result("NF4").at("withheld"), nullptr);
}

TEST(Guards, BriefThrottlingInMidWindowIsFlagged) {
  Machine machine;
  machine.when({.precision = "NF4", .call = 3}, [&] {
    machine.set("clock_reasons=64");
    machine.set("clock_reasons=0", 1.2);
  });
  const Measured measured = machine.measure("--iterations 6");
  EXPECT_EQ(measured.run("FP16").at("throttled"), false);
  EXPECT_EQ(measured.run("NF4").at("throttled"), true);
}

}  // namespace
}  // namespace ecocompute::simulation
