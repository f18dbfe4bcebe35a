#include "measure/protocol/cooldown.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "measure/protocol/steadiness.hpp"
#include "support/simulated_clock.hpp"

namespace ecocompute {
namespace {

/// A card whose readings are a function of a simulated time, which only waiting advances.
class ScriptedCard : public Sensor {
 public:
  ScriptedCard() {
    info_.kind = "nvml";
    info_.devices = {{.name = "Card", .power_limit_w = 450}};
  }

  bool polled() const override { return true; }
  double lag_s() const override { return 0.3; }
  std::optional<double> read_watts(std::size_t device) override { return read_state(device).watts; }
  DeviceState read_state(std::size_t /*device*/) override {
    return script_(since_start_.seconds());
  }

  /// One cooldown, in which the card shows `script`, from its start.
  BeforeRun cool_down_with(std::function<DeviceState(double)> script) {
    script_ = std::move(script);
    since_start_.restart();
    BeforeRun before = cooldown.before_run([](const std::string&) {});
    cooldown.after_run();
    return before;
  }

  SimulatedClock clock;
  Cooldown cooldown{*this, 120, Env(clock, {})};

 private:
  std::function<DeviceState(double)> script_;
  Stopwatch since_start_{clock};
};

DeviceState showing(double degrees, double watts = 20, double percent = 0) {
  return {.temperature_c = std::round(degrees), .utilization_percent = percent, .watts = watts};
}

DeviceState cool_card(double /*t*/) { return showing(35); }

TEST(Cooldown, WaitsForTheSlowLastDegrees) {
  ScriptedCard card;
  card.cool_down_with(cool_card);
  // The chip loses 20 degrees at once; the heat sink needs 8 s for a degree at first, then 20.
  const BeforeRun before = card.cool_down_with(
      [](double t) { return showing(35 + (20 * std::exp(-t)) + (8 * std::exp(-t / 60))); });
  EXPECT_EQ(before.reached_idle, true);
  EXPECT_EQ(before.state.temperature_c(), 37);
}

TEST(Cooldown, EndsWhereCoolingEndsAndRemembersIt) {
  ScriptedCard card;
  card.cool_down_with(cool_card);
  const auto warmer_room = [](double t) { return showing(39 + (30 * std::exp(-t / 8))); };
  const BeforeRun first = card.cool_down_with(warmer_room);
  EXPECT_EQ(first.reached_idle, true);
  EXPECT_LT(first.waited_s, 70);
  EXPECT_LT(card.cool_down_with(warmer_room).waited_s, 25);
}

TEST(Cooldown, WaitsForAWarmCardAtTheStart) {
  ScriptedCard card;
  const BeforeRun before =
      card.cool_down_with([](double t) { return showing(35 + (30 * std::exp(-t / 15))); });
  EXPECT_LE(before.state.temperature_c(), 36);
}

TEST(Cooldown, TakesIdlePowerAfterWhatLingers) {
  ScriptedCard card;
  card.cool_down_with([](double t) { return showing(35, t < 7 ? 38 : 19); });
  EXPECT_EQ(card.cooldown.idle().at(0).watts, 19);
}

TEST(Cooldown, SeesWorkThatBeganAtAnyMomentOfTheFirstLook) {
  for (int tenths = 0; tenths < 75; ++tenths) {
    ScriptedCard card;
    const double from_s = tenths / 10.0;
    const BeforeRun before = card.cool_down_with(
        [&](double t) { return showing(35, t < from_s ? 20 : 300, t < from_s + 0.5 ? 0 : 100); });
    EXPECT_TRUE(before.neighbour) << from_s;
  }
}

TEST(Cooldown, TakesOurOwnTailOnADesktopForNoNeighbour) {
  ScriptedCard card;
  card.cool_down_with([](double) { return showing(35, 20, 25); });
  EXPECT_FALSE(
      card.cool_down_with([](double t) { return t < 4 ? showing(36, 85, 5) : showing(36, 22, 30); })
          .neighbour);
}

TEST(Cooldown, SeesANeighbourThatWorksInBursts) {
  ScriptedCard card;
  const BeforeRun before = card.cool_down_with(
      [](double t) { return std::fmod(t, 3) < 1.2 ? showing(35, 200, 90) : showing(35); });
  ASSERT_TRUE(before.neighbour);
  EXPECT_EQ(before.other_work.at(0)->watts, 200);
}

TEST(Cooldown, TakesACardThatSleepsForIdle) {
  ScriptedCard card;
  const auto asleep = [](double) { return DeviceState{.utilization_percent = 0}; };
  EXPECT_FALSE(card.cool_down_with(asleep).neighbour);
  const BeforeRun before = card.cool_down_with(asleep);
  EXPECT_EQ(before.reached_idle, true);
  EXPECT_LT(before.waited_s, 1);
  EXPECT_FALSE(card.cooldown.idle().at(0).watts);
}

/// The temperature at which steady mode would stop warming, read once a second.
std::optional<double> first_plateau_c(const std::function<DeviceState(double)>& script) {
  std::vector<StateReading> states;
  for (int second = 0; second < 300; ++second) {
    states.push_back({static_cast<double>(second), {script(second)}});
    if (const auto plateau = plateau_c(states)) return plateau;
  }
  return std::nullopt;
}

TEST(Plateau, OutlastsSlowHeating) {
  EXPECT_GE(first_plateau_c([](double t) { return showing(77 - (22 * std::exp(-t / 20))); }), 74);
}

TEST(Plateau, IsNotATemperatureHeldByEverLessPower) {
  EXPECT_FALSE(first_plateau_c([](double t) { return showing(83, 400 * std::exp(-t / 100)); }));
  EXPECT_EQ(first_plateau_c([](double) { return showing(83, 400); }), 83);
}

TEST(Plateau, IsNotTheTwoSidesOfAPeak) {
  EXPECT_EQ(first_plateau_c([](double t) { return showing(std::fmod(t, 10) < 5 ? 60 : 70); }), 70);
}

TEST(Stall, IsFarBeyondTheOtherGenerations) {
  EXPECT_EQ(find_stall(std::vector{0.4, 5.4}, 0).value().index, 1);
  EXPECT_EQ(find_stall(std::vector{9.0, 9.1, 14.0, 9.0, 8.9, 9.1}, 0).value().index, 2);
  EXPECT_FALSE(find_stall(std::vector{9.0, 11.5, 14.0, 8.0, 12.0, 10.0}, 0));
  EXPECT_TRUE(find_stall(std::vector{5.5, 10.5, 5.5}, 0));
  EXPECT_FALSE(find_stall(std::vector{30.0, 34.0}, 0));
  EXPECT_FALSE(find_stall(std::vector{0.1, 0.9, 0.1}, 0));
  EXPECT_FALSE(find_stall(std::vector{5.4, 0.4, 0.4}, 1));
}

}  // namespace
}  // namespace ecocompute
