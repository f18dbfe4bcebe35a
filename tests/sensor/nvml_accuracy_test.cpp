// Energy against the stand-in's known truth, from each of NVML's sources, and with reads that fail.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/simulated_machine.hpp"

namespace ecocompute::simulation {
namespace {

void expect_true_power(const Measured& measured) {
  EXPECT_NEAR(measured.mean_watts("FP16"), 200, 1);
  EXPECT_NEAR(measured.mean_watts("NF4"), 100, 0.5);
}

TEST(NvmlAccuracy, PolledPowerErrsByUnderHalfAPercentOnOneSecond) {
  for (const bool has_instant_power : {true, false}) {
    // https://github.com/mlco2/codecarbon/issues/1316
    for (const bool has_counter : {true, false}) {
      const CardSettings card =
          (has_instant_power ? "" : kNoInstantPower) + "," + (has_counter ? "" : kNoCounter);
      SCOPED_TRACE(card);
      Machine machine(card);
      const Measured measured = machine.measure("--tokens 25 --iterations 4");
      EXPECT_EQ(measured.session.at("sensor").at("kind"), "nvml");
      expect_true_power(measured);
      for (const char* arm : {"FP16", "NF4"}) {
        const Json& run = measured.run(arm);
        const TimeSpan work = machine.last_generations(arm, 4);
        const double true_joules = machine.true_joules(work);
        EXPECT_NEAR(run.at("seconds"), work.end_s - work.start_s, 0.002);
        EXPECT_NEAR(run.at("joules"), true_joules, 0.005 * true_joules);
        EXPECT_EQ(run.at("counter_joules").is_number(), has_counter);
      }
      EXPECT_TRUE(says(measured.energy("NF4").at("measurement").at("source"),
                       has_instant_power ? "POWER_INSTANT" : "GetPowerUsage"));
    }
  }
}

// https://github.com/Avarok-Cybersecurity/atlas/pull/1197
TEST(NvmlAccuracy, EarlierPowerDoesNotLeakIntoTheWindow) {
  for (const CardSettings& card : {CardSettings(), kNoInstantPower}) {
    SCOPED_TRACE(card);
    Machine machine(card);
    for (const char* arm : {"FP16", "NF4"}) {
      machine.arms[arm].load_watts = 440;
      machine.arms[arm].load_s = 0.2;
    }
    expect_true_power(machine.measure("--tokens 10 --iterations 6 --no-quality"));
  }
}

TEST(NvmlAccuracy, TheWarmUpOutlastsTheSensorsMean) {
  for (const auto& [card, least_s] : {std::pair{CardSettings(), 0.3}, {kNoInstantPower, 1.2}}) {
    SCOPED_TRACE(card);
    Machine machine(card);
    const Measured measured = machine.measure("--tokens 10 --iterations 5 --no-quality");
    ASSERT_EQ(machine.engine_runs().size(), 2);
    for (const auto& [precision, loaded_s, generations] : machine.engine_runs()) {
      const int warm_ups = measured.run(precision).at("thermal").at("warmup_runs");
      ASSERT_EQ(generations.size(), warm_ups + 5);
      EXPECT_GE(generations[warm_ups].start_s - loaded_s, least_s);
      EXPECT_LE(warm_ups, (least_s * 10) + 1);
      EXPECT_EQ(measured.energy(precision).at("measurement").at("warmup"), warm_ups);
    }
  }
}

TEST(NvmlAccuracy, AChangeOfPowerInsideTheWindowIsIntegrated) {
  Machine machine("refresh_s=0.01, instant_window_s=0.01");
  machine.when({.precision = "NF4", .call = 3}, [&] {
    machine.leave_cards();
    machine.set("idle_watts=300");
  });
  machine.when({Operation::exit}, [&] { machine.set("idle_watts=30"); });
  const Measured measured = machine.measure("--tokens 60");
  const TimeSpan work = machine.last_generations("NF4", 2);
  EXPECT_NEAR(machine.true_joules(work) / (work.end_s - work.start_s), 200, 1);
  // A trapezoid places the step to within half a period.
  EXPECT_NEAR(measured.mean_watts("NF4"), 200, 20);
}

TEST(NvmlAccuracy, ALoadThatKeepsStepWithSixteenHertzIsMeteredTruly) {
  Machine machine;
  machine.arms["FP16"] = {.watts = {400}, .first_generation_s = 0.5, .pulse_period_s = 0.5};
  const Measured measured = machine.measure("--precision FP16 --tokens 1500 --iterations 1");
  const double true_joules = machine.true_joules(machine.last_generations("FP16", 1));
  const double joules = measured.run("FP16").at("joules");
  EXPECT_NEAR(joules, true_joules, 0.03 * true_joules);
  EXPECT_FALSE(says(measured.warnings(), "counter"));
  const Trace trace = measured.window_trace("FP16");
  double trapezoid = 0;
  for (std::size_t i = 1; i < trace.size(); ++i)
    trapezoid += (trace[i - 1].watts + trace[i].watts) / 2 * (trace[i].t_s - trace[i - 1].t_s);
  EXPECT_NEAR(trapezoid, joules, 1e-6 * joules);
}

// https://github.com/ml-energy/zeus/issues/181
TEST(NvmlAccuracy, ACounterThatPollingSlowsIsShownButNeverUsed) {
  Machine machine("counter_loss_s=0.043");
  const Measured measured = machine.measure("--tokens 25 --iterations 4");
  expect_true_power(measured);
  const double counter_joules = measured.run("FP16").at("counter_joules");
  EXPECT_GT(counter_joules, 0);
  EXPECT_LT(counter_joules, 0.7 * measured.run("FP16").at("joules").get<double>());
  EXPECT_TRUE(says(measured.warnings(), "counter"));
  EXPECT_NEAR(measured.energy("FP16").at("results").at("counter_energy_joules"), counter_joules,
              0.001);
}

TEST(NvmlAccuracy, ACounterThatIsResetCostsTheCrossCheckOrElseTheRun) {
  Machine machine;
  machine.when({.precision = "NF4", .call = 3},
               [&] { machine.set(fmt::format("counter_since={}", machine.clock.now())); });
  const Measured polled = machine.measure();
  expect_true_power(polled);
  EXPECT_EQ(polled.run("NF4").at("counter_joules"), nullptr);

  // The counter must have more to lose than one window brings.
  machine.clock.sleep(60);
  const Measured counted = machine.measure("--sensor nvml-counter", ExitCode::measurement_failed);
  EXPECT_EQ(counted.run("FP16").at("status"), "ok");
  EXPECT_EQ(counted.run("NF4").at("joules"), nullptr);
  EXPECT_TRUE(says(counted.run("NF4").at("error"), "counter"));
}

TEST(NvmlAccuracy, AutoFallsToTheCounterWherePowerCannotBeRead) {
  Machine machine(kNoInstantPower + ", return.GetPowerUsage=3");
  const Measured measured = machine.measure();
  EXPECT_EQ(measured.session.at("sensor").at("kind"), "nvml-counter");
  EXPECT_NEAR(measured.mean_watts("FP16"), 200, 50);
}

TEST(NvmlAccuracy, ACounterThatStandsStillIsNotZeroEnergy) {
  Machine machine("refresh_s=999");
  const Measured measured = machine.measure("--sensor nvml-counter", ExitCode::measurement_failed);
  for (const char* arm : {"FP16", "NF4"}) EXPECT_EQ(measured.run(arm).at("joules"), nullptr);
}

TEST(NvmlAccuracy, TheLeastRateThatMayBeAskedIsAchieved) {
  Machine machine;
  const Measured measured = machine.measure("--sample-rate 10 --tokens 33 --iterations 3");
  for (const char* arm : {"FP16", "NF4"})
    EXPECT_NEAR(measured.run(arm).at("achieved_rate_hz"), 11.5, 1.5);
}

// https://github.com/ml-energy/zeus/pull/186
TEST(NvmlGaps, ACardThatRefusesReadsUnder50MillisecondsApartIsMeasured) {
  // It then reads zero, or says that the call is not supported.
  for (const std::string code : {"0", "3"}) {
    SCOPED_TRACE(code);
    Machine machine("glitch_under_s=0.05, glitch_code=" + code);
    const Measured measured = machine.measure("--tokens 34 --iterations 3");
    EXPECT_EQ(measured.session.at("sensor").at("kind"), "nvml");
    EXPECT_TRUE(says(measured.session.at("sensor").at("source"), "186"));
    expect_true_power(measured);
  }
}

TEST(NvmlGaps, ABreakdownInTheWindowFailsThatRunOnly) {
  for (const auto& [breakdown, cause] : {std::pair{"glitch_every=2", "Hz"},
                                         {"glitch_every=1", "power reads succeeded"},
                                         {"return.device=15", "lost"},
                                         {"return.device=16", "reset"}}) {
    SCOPED_TRACE(breakdown);
    Machine machine;
    machine.when({.run = 1, .call = kFirstCallInWindow},
                 [&, settings = breakdown] { machine.set(settings); });
    machine.when({Operation::exit}, [&] { machine.set("glitch_every=0, return.device=0"); });
    const Measured measured = machine.measure("--iterations 4", ExitCode::measurement_failed);
    const Json& failed = measured.runs().at(0);
    EXPECT_EQ(failed.at("status"), "failed");
    EXPECT_EQ(failed.at("joules"), nullptr);
    EXPECT_EQ(failed.at("energy_json"), nullptr);
    EXPECT_TRUE(says(failed.at("error"), cause));
    EXPECT_TRUE(says(measured.log, failed.at("error").get<std::string>()));
    EXPECT_EQ(measured.runs().at(1).at("status"), "ok");
    EXPECT_EQ(measured.result("NF4").at("delta_percent"), nullptr);
  }
}

TEST(NvmlGaps, ACardThatStaysLostGivesNoFigureAfterIt) {
  Machine machine;
  machine.when({.run = 2, .call = kFirstCallInWindow}, [&] { machine.set("return.device=15"); });
  const Measured measured =
      machine.measure("--repeats 2 --cooldown 60", ExitCode::measurement_failed);
  EXPECT_EQ(measured.runs().at(0).at("status"), "ok");
  ASSERT_EQ(measured.runs().size(), 4);
  for (std::size_t later = 1; later < 4; ++later) {
    EXPECT_EQ(measured.runs()[later].at("joules"), nullptr);
    EXPECT_TRUE(says(measured.runs()[later].at("error"), "lost"));
  }
}

}  // namespace
}  // namespace ecocompute::simulation
