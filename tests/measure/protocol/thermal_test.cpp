// Cooldown, and the cold and steady modes. The card idles at 33 degrees.
#include <gtest/gtest.h>

#include "catalog/precision.hpp"
#include "support/simulated_machine.hpp"

namespace ecocompute::simulation {
namespace {

TEST(Thermal, ACooldownThatEndsAtItsLimitIsDisclosed) {
  Machine machine;
  machine.when({.run = 1, .call = 1}, [&] { machine.set("ambient_c=60"); });
  const Measured measured = machine.measure("--cooldown 1");
  const Json& second = measured.runs().at(1);
  EXPECT_EQ(second.at("thermal").at("cooled_to_idle"), false);
  EXPECT_EQ(second.at("thermal").at("cooldown_s"), 1);
  EXPECT_TRUE(says(measured.energy(second.at("arm")).at("thermal").at("note"), "limit"));
  EXPECT_TRUE(says(measured.warnings(), "cool"));
}

TEST(Thermal, ACooldownEndsWhenCoolingDoes) {
  Machine machine;
  machine.when({.run = 1, .call = 1}, [&] { machine.set("ambient_c=34"); });
  const Measured measured = machine.measure("--precision NF4,INT8 --cooldown 100");
  const Json& second = measured.runs().at(1).at("thermal");
  EXPECT_EQ(second.at("cooled_to_idle"), true);
  EXPECT_EQ(second.at("idle_before_c"), 37);
  EXPECT_LT(measured.runs().at(2).at("thermal").at("cooldown_s"), second.at("cooldown_s"));
  EXPECT_LT(second.at("cooldown_s"), 100);
}

TEST(Thermal, WithNoThermometerThereIsStillACooldown) {
  Machine machine(kNoThermometer);
  const Measured measured = machine.measure("--cooldown 1");
  const Json thermal = measured.energy(measured.runs().at(1).at("arm")).at("thermal");
  EXPECT_EQ(thermal.at("basis"), "unavailable");
  EXPECT_GT(thermal.at("cooldown_s"), 0);
}

TEST(Thermal, ASkippedCooldownAndABrokenBlockAreDisclosed) {
  Machine machine;
  const Json thermal = machine.measure("--cooldown 0").energy("NF4").at("thermal");
  EXPECT_EQ(thermal.at("cooldown_s"), 0);
  EXPECT_TRUE(says(thermal.at("note"), "No cooldown"));
  EXPECT_EQ(thermal.at("arm_order"), "randomized");
}

TEST(Thermal, IdlePowerIsReadOnceItHasSettled) {
  for (const char* flags : {"--cooldown 0", "--cooldown 60"}) {
    Machine machine;
    machine.when({Operation::describe}, [&] { machine.linger(50); });
    EXPECT_NEAR(machine.measure(flags).runs().at(0).at("idle_watts"), 30, 1) << flags;
  }
}

TEST(SteadyMode, WarmsEachArmUntilItsTemperatureLevelsOff) {
  // FP16 heats the card by 27 degrees, slowly; NF4 hardly at all.
  Machine machine("thermal_time_constant_s=1.2");
  machine.arms["FP16"].watts = {300};
  machine.arms["NF4"].watts = {45};
  const Measured measured = machine.measure("--thermal steady --cooldown 20");
  ASSERT_EQ(machine.engine_runs().size(), 2);
  for (const auto& [precision, loaded_s, generations] : machine.engine_runs()) {
    const Json thermal = measured.energy(precision).at("thermal");
    EXPECT_EQ(thermal.at("mode"), "steady");
    EXPECT_EQ(thermal.at("steady_state_reached"), true);
    EXPECT_EQ(thermal.at("warmup_runs"), generations.size() - 2);
    // It takes three readings 10 s apart, and for the hot arm the first cannot be the cold one.
    EXPECT_GT(machine.last_generations(precision, 2).start_s - generations.front().start_s,
              precision == kFp16 ? 21.5 : 19.5);
  }
  EXPECT_NEAR(measured.energy("FP16").at("thermal").at("temperature_steady_c"), 60, 1);
}

TEST(SteadyMode, WaitsForTheHeatSink) {
  // The chip is at 50 degrees at once, and the heat sink adds 12 more slowly.
  Machine machine("sink_degrees_per_watt=0.06, sink_time_constant_s=12");
  const Measured measured = machine.measure("--precision FP16 --thermal steady");
  EXPECT_NEAR(measured.run("FP16").at("thermal").at("steady_c"), 61, 1);
}

TEST(SteadyMode, AdmitsThatItHasNoThermometer) {
  Machine machine(kNoThermometer);
  const Json thermal = machine.measure("--thermal steady").energy("NF4").at("thermal");
  EXPECT_EQ(thermal.at("basis"), "unavailable");
  EXPECT_EQ(thermal.at("steady_state_reached"), false);
  EXPECT_EQ(thermal.at("temperature_steady_c"), nullptr);
}

}  // namespace
}  // namespace ecocompute::simulation
