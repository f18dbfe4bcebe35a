// What real cards do that a tidy one does not: contexts, desktops, neighbours and laptops.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/simulated_machine.hpp"

namespace ecocompute::simulation {
namespace {

const CardSettings kDesktopCard =
    "idle_watts=20, idle_utilization=27, utilization_noise=13, noise_watts=0.5";
const CardSettings kLaptopCard = "name=NVIDIA GeForce RTX 4070 Laptop GPU, idle_watts=8";
const CardSettings kNoLimits =
    "return.GetEnforcedPowerLimit=3, return.GetPowerManagementLimit=3, "
    "return.GetPowerManagementDefaultLimit=3";

TEST(RealCards, AnEngineThatOnlyOpensAContextFails) {
  for (const CardSettings& card : {CardSettings(), kDesktopCard}) {
    for (const double context_w : {26, 66, 100}) {
      SCOPED_TRACE(fmt::format("{} W on {}", context_w, card));
      Machine machine(card);
      machine.when({Operation::load, "NF4"}, [&] {
        machine.leave_cards();
        machine.set(fmt::format("context_watts={}", context_w));
      });
      machine.when({Operation::exit, "NF4"}, [&] { machine.linger(context_w); });
      const Measured measured = machine.measure("", ExitCode::measurement_failed);
      EXPECT_EQ(measured.run("FP16").at("status"), "ok");
      EXPECT_TRUE(says(measured.run("NF4").at("error"), "did no work"));
    }
  }
}

TEST(RealCards, SlowDecodingIsWork) {
  for (const auto& [card, watts] : {std::pair{CardSettings(), 70.0},
                                    {kDesktopCard, 70},
                                    {"context_watts=66, compute_pids=4100000", 101}}) {
    Machine machine("utilization=17, " + card);
    machine.arms["NF4"].watts = {watts};
    EXPECT_EQ(machine.measure().result("NF4").at("withheld"), nullptr) << card;
  }
}

TEST(RealCards, ASmallModelOnALargeCardIsWork) {
  // A resident server's context is open before the run.
  for (const std::string context : {"context_watts=0", "context_watts=50"}) {
    Machine machine(
        "name=NVIDIA H100 80GB HBM3, architecture=9, power_limit_w=700, idle_watts=72, "
        "utilization=8, " +
        context);
    machine.arms["NF4"].watts = {133};
    EXPECT_EQ(machine.measure("--iterations 4").result("NF4").at("withheld"), nullptr) << context;
  }
}

TEST(RealCards, ADesktopGetsARecommendationWithANote) {
  // With one screen, and with many.
  for (const int idle_watts : {20, 52}) {
    SCOPED_TRACE(idle_watts);
    Machine machine(
        fmt::format("{}, idle_watts={}, graphics_pids=4100000", kDesktopCard, idle_watts));
    machine.arms["FP16"].watts = {440};
    machine.arms["NF4"].watts = {150};
    const Measured measured = machine.measure("--repeats 3");
    EXPECT_EQ(measured.result("NF4").at("recommendation"), "quantize");
    EXPECT_TRUE(says(measured.warnings(), "desktop"));
  }
}

TEST(RealCards, AVideoEncodeWithholdsEveryArm) {
  // It shows by its share of the load, by its process, or by its clocks.
  for (const auto& [signs, load_w] : {std::pair{CardSettings(), 180.0},
                                      {"compute_pids=4100000", 400},
                                      {"idle_sm_mhz=2520", 400},
                                      {"compute_pids=4100000, " + kNoUtilization, 400}}) {
    Machine machine("idle_watts=84, idle_utilization=7, " + signs);
    for (const char* arm : {"FP16", "NF4", "INT8"}) machine.arms[arm].watts = {load_w};
    const Measured measured = machine.measure("--precision NF4,INT8");
    for (const char* arm : {"FP16", "NF4", "INT8"})
      EXPECT_TRUE(says(measured.run(arm).at("doubt"), "busy, at 84 W")) << signs;
  }
}

TEST(RealCards, ASpikeIsACountedGap) {
  for (const CardSettings& card : {kNoLimits, CardSettings()}) {
    SCOPED_TRACE(card);
    Machine machine(card);
    machine.when({.precision = "NF4", .call = kFirstCallInWindow + 1}, [&] {
      machine.set("shown_watts=4666");
      machine.set("shown_watts=", 0.2);
    });
    const Measured measured = machine.measure("--iterations 5");
    EXPECT_GE(measured.run("NF4").at("dropped_samples"), 1);
    EXPECT_EQ(measured.run("NF4").at("doubt"), nullptr);
    const Trace trace = measured.window_trace("NF4");
    EXPECT_GT(trace.size(), 20);
    for (const PowerSample& sample : trace) EXPECT_EQ(sample.watts, 100);
    EXPECT_TRUE(says(measured.warnings(), "4666 W"));
  }
}

TEST(RealCards, ASensorThatAlwaysReadsTooMuchIsDoubtedWithoutALimit) {
  Machine machine(kNoLimits);
  machine.arms["NF4"].watts = {4666};
  EXPECT_TRUE(says(machine.measure().result("NF4").at("withheld"), "limit"));
}

TEST(RealCards, ASlowRefreshIsLearntAndOutlasted) {
  for (const CardSettings& card :
       {CardSettings(), kNoInstantPower, kNoCounter + ", noise_watts=0.2"}) {
    SCOPED_TRACE(card);
    Machine machine("refresh_s=0.5, instant_window_s=0.5, " + card);
    const Measured measured = machine.measure("--tokens 10 --iterations 20");
    for (const auto& [arm, watts] : {std::pair{"FP16", 200}, {"NF4", 100}}) {
      EXPECT_NEAR(measured.run(arm).at("refresh_s"), 0.5, 0.15);
      EXPECT_NEAR(measured.mean_watts(arm), watts, 0.005 * watts);
    }
    EXPECT_TRUE(says(measured.warnings(), "short for this sensor"));
    EXPECT_FALSE(says(measured.warnings(), "counter disagrees"));
  }
}

TEST(RealCards, ALaptopIsJudgedByItsHighestLimit) {
  for (const auto& [card, limit_w] :
       {std::pair{"boost_w=35", 115}, {"max_power_limit_w=140", 80}}) {
    SCOPED_TRACE(card);
    Machine machine(kLaptopCard + ", power_limit_w=80, default_power_limit_w=60, " + card);
    machine.arms["FP16"].watts = {114};
    const Measured measured = machine.measure();
    EXPECT_EQ(measured.result("NF4").at("withheld"), nullptr);
    EXPECT_EQ(measured.run("FP16").at("power_limit_w"), limit_w);
    const Json environment = measured.energy("FP16").at("environment");
    EXPECT_EQ(environment.at("power_limit_w"), limit_w);
    EXPECT_EQ(environment.at("power_lock_applied"), false);
  }
}

TEST(RealCards, ResumingAllowsALimitThatFloats) {
  for (const auto& [card, limit_w, floats] : {std::tuple{CardSettings(), 117.5, true},
                                              {kLaptopCard, 140, true},
                                              {"", 100, false},
                                              {kLaptopCard, 55, false}}) {
    SCOPED_TRACE(limit_w);
    Machine machine("power_limit_w=115, default_power_limit_w=115, " + card);
    machine.arms["FP16"].watts = {110};
    machine.when({.operation = Operation::load, .run = 2},
                 [] { throw measurement_failed("the engine crashed"); });
    machine.measure("", ExitCode::measurement_failed);
    machine.set(fmt::format("power_limit_w={}", limit_w));
    const Measured resumed =
        machine.measure("--resume", floats ? ExitCode::done : ExitCode::invalid_input);
    EXPECT_NE(static_cast<bool>(says(resumed.log, "power limits")), floats) << resumed.log;
  }
}

TEST(RealCards, ALimitThatChangesBetweenRunsIsNamed) {
  Machine machine;
  machine.when({.operation = Operation::load, .run = 2}, [&] { machine.set("power_limit_w=250"); });
  const Measured measured = machine.measure();
  EXPECT_EQ(measured.runs().at(0).at("power_limit_w"), 450);
  EXPECT_EQ(measured.runs().at(1).at("power_limit_w"), 250);
  EXPECT_TRUE(says(measured.warnings(), "from 450 to 250 W"));
}

}  // namespace
}  // namespace ecocompute::simulation
