// Outliers, drift and pauses are named, and never make an answer surer.
#include <gtest/gtest.h>

#include "support/simulated_machine.hpp"

namespace ecocompute::simulation {
namespace {

TEST(Noise, ASlowBaselineAfterThePilotWidensTheInterval) {
  Machine machine;
  machine.arms["FP16"].tokens_per_s = {100, 100, 100, 100, 100, 10, 100, 100};
  machine.arms["NF4"].watts = {205, 235};
  const Measured measured = machine.measure("--until-ci 2 --max-repeats 8 --iterations 1");
  const Json& result = measured.result("NF4");
  EXPECT_LT(result.at("confidence_interval").at(0), 10);
  EXPECT_GT(result.at("confidence_interval").at(1), 10);
  EXPECT_EQ(result.at("recommendation"), "uncertain");
  EXPECT_EQ(result.at("disturbed"), true);
  EXPECT_TRUE(says(measured.warnings(), "Outlier: in repeat"));
  EXPECT_FALSE(says(measured.text, "saves"));
}

TEST(Noise, OneSlowRepeatIsNamed) {
  for (const std::string sensor : {"auto", "none"}) {
    SCOPED_TRACE(sensor);
    Machine machine;
    machine.arms["FP16"].tokens_per_s = {50, 50, 5, 50};
    machine.arms["NF4"] = {.watts = {220}, .tokens_per_s = {50}};
    const Measured measured = machine.measure("--repeats 4 --iterations 1 --sensor " + sensor);
    int naming_it = 0;
    for (const Json& warning : measured.session.at("warnings")) {
      if (!says(warning, "FP16 was")) continue;
      ++naming_it;
      EXPECT_TRUE(says(warning, "3, FP16"));
    }
    EXPECT_EQ(naming_it, 1);
    EXPECT_TRUE(says(measured.text, "the runs were disturbed"));
    EXPECT_FALSE(says(measured.text, "saves"));
  }
}

TEST(Noise, WithoutASensorADisturbedBaselineGivesNoSaving) {
  Machine machine("cards=0");
  machine.arms["FP16"].tokens_per_s = {100, 20, 20, 20, 20, 20};
  machine.arms["NF4"].tokens_per_s = {60};
  const Measured measured = machine.measure("--repeats 6 --iterations 1");
  EXPECT_TRUE(says(measured.text, "show the opposite result"));
  EXPECT_FALSE(says(measured.text, "saves"));
}

TEST(Noise, ReadingAPromptIsNoSwing) {
  Machine machine;
  machine.arms["FP16"].tokens_per_s = {35};
  machine.when({Operation::generate}, [&] {
    machine.set("shown_watts=420");
    machine.set("shown_watts=", 0.3);
  });
  const Measured measured = machine.measure("--precision FP16 --iterations 4");
  EXPECT_LT(measured.run("FP16").at("swing_error_percent").get<double>(), 12);
}

TEST(Noise, DriftIsNamed) {
  Machine machine("cards=0");
  for (const char* arm : {"FP16", "NF4"}) machine.arms[arm].tokens_per_s = {60, 42, 29, 20};
  EXPECT_TRUE(says(machine.measure("--repeats 4").warnings(), "every format drifted"));
}

TEST(Noise, APausedMeterFailsTheRun) {
  for (const std::string sensor : {"auto", "nvml-counter", "none"}) {
    Machine machine;
    machine.arms["FP16"].first_generation_s = 0.4;
    machine.when({.call = kFirstCallInWindow}, [&] { machine.clock.suspend(5); });
    const Measured measured =
        machine.measure("--precision FP16 --tokens 300 --iterations 1 --sensor " + sensor,
                        ExitCode::measurement_failed);
    EXPECT_TRUE(says(measured.run("FP16").at("error"), "ecocompute was paused")) << sensor;
  }
}

TEST(Noise, APausedEngineFailsItsRun) {
  for (const std::string sensor : {"auto", "none"}) {
    SCOPED_TRACE(sensor);
    Machine machine;
    machine.when({.precision = "FP16", .call = kFirstCallInWindow + 1},
                 [&] { machine.clock.sleep(5); });
    const Measured measured = machine.measure("--sensor " + sensor, ExitCode::measurement_failed);
    EXPECT_TRUE(says(measured.run("FP16").at("error"), "generation 2 took"));
    EXPECT_EQ(measured.run("NF4").at("status"), "ok");
  }
}

TEST(Noise, ASlowFirstGenerationIsNoPause) {
  Machine machine("cards=0");
  machine.when({.call = 1}, [&] { machine.clock.sleep(3); });
  EXPECT_EQ(machine.measure("--precision FP16 --warmup 0").run("FP16").at("status"), "ok");
}

TEST(Noise, ALongGapInTheReadingsFailsTheRun) {
  Machine machine;
  machine.when({.call = kFirstCallInWindow + 1}, [&] {
    machine.set("glitch_every=1");
    machine.set("glitch_every=0", 2.5);
  });
  const Measured measured =
      machine.measure("--precision FP16 --iterations 30", ExitCode::measurement_failed);
  EXPECT_TRUE(says(measured.run("FP16").at("error"), "could not be read for"));
}

}  // namespace
}  // namespace ecocompute::simulation
