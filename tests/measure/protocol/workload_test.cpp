#include "measure/protocol/trial.hpp"

#include <gtest/gtest.h>

#include "support/simulated_clock.hpp"

namespace ecocompute {
namespace {

/// A meter that reads whatever was last set.
class SetMeter : public Sensor {
 public:
  SetMeter() {
    info_.kind = "rapl";
    info_.devices = {{.name = "CPU"}};
  }
  bool polled() const override { return true; }
  double lag_s() const override { return 0; }
  std::optional<double> read_watts(std::size_t /*device*/) override { return watts; }

  double watts = 10;
};

class SleepingRunner : public Runner {
 public:
  explicit SleepingRunner(const Env& env) : env_(env) {}

  LoadedModel load() override { return {}; }
  Generation generate(int tokens) override {
    env_.pause(0.3);
    return {.tokens = tokens};
  }

 private:
  Env env_;
};

class SleepingEngine : public EngineLauncher {
 public:
  SleepingEngine(const Plan& plan, const Env& env) : EngineLauncher(plan, env) {}
  PreparedArm prepare(const Arm& /*arm*/) override { return {}; }
  std::unique_ptr<Runner> start(const Arm& /*arm*/, const PreparedArm& /*prepared*/) override {
    ++starts;
    return std::make_unique<SleepingRunner>(env());
  }

  int starts = 0;
};

TEST(Workload, OpensSeveralWindowsOnOneDeployment) {
  const Plan plan{.sample_rate = 100, .cooldown = 0};
  SimulatedClock clock;
  const Env env(clock, {});
  SetMeter meter;
  SleepingEngine engine(plan, env);
  Cooldown cooldown(meter, plan.cooldown, env);
  const auto ignore = [](const auto&) {};
  ecocompute::Run run;
  const auto two_levels = [&](Deployment& deployment) {
    for (const int level : {1, 3}) {
      meter.watts = 100 * level;
      deployment.generate(1000);
      deployment.measure(std::to_string(level), [&] { deployment.generate(level); });
    }
  };
  UnmeteredCards none(env);
  const auto windows = run_workload({plan, meter, engine, cooldown, none, env}, {}, {}, run,
                                    {ignore, ignore, ignore, ignore}, {.drive = two_levels});
  EXPECT_EQ(engine.starts, 1);
  ASSERT_EQ(windows.size(), 2);
  for (const WindowOfRun& window : windows) {
    const RunFigures& figures = window.run.figures.value();
    EXPECT_EQ(std::to_string(figures.tokens), window.name);
    EXPECT_NEAR(figures.joules.value().value() / figures.seconds, 100 * std::stod(window.name), 2);
  }
}

}  // namespace
}  // namespace ecocompute
