// A figure is for the cards that did all of the work, and only them.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/simulated_machine.hpp"

namespace ecocompute::simulation {
namespace {

TEST(CardsThatWorked, AnEngineThatAlsoUsesAnotherCardFailsAndTheRemedyWorks) {
  Machine machine("cards=3");
  machine.arms["FP16"].cards = {0, 2};
  const std::string server = "--engine openai --arm FP16=http://127.0.0.1:8000";
  const std::string remedy = fmt::format("--device {},{}", card_uuid(0), card_uuid(2));
  const Measured failed = machine.measure(server, ExitCode::measurement_failed);
  EXPECT_TRUE(says(failed.run("FP16").at("error"), remedy + "."));
  EXPECT_NEAR(machine.measure(server + " " + remedy).mean_watts("FP16"), 400, 2);
}

TEST(CardsThatWorked, SoDoesACommand) {
  Machine machine("cards=2");
  machine.loads_inside_window = true;
  machine.arms["FP16"].cards = {0, 1};
  const Measured failed =
      machine.measure("--engine command --arm FP16=generate-{tokens} --lengths 60,90",
                      ExitCode::measurement_failed);
  ASSERT_EQ(failed.runs().size(), 2);
  for (const Json& run : failed.runs()) EXPECT_TRUE(says(run.at("error"), "--device"));
}

TEST(CardsThatWorked, SomeoneElsesWorkOnAnotherCardDoesNot) {
  for (const auto& [on_s, off_s] : {std::pair{100.0, 0.0}, {0.5, 0.5}, {3, 3}}) {
    Machine machine("cards=3");
    for (int cycle = 0; cycle * (on_s + off_s) < 100; ++cycle)
      machine.draw(300, on_s, 1, 2 + (cycle * (on_s + off_s)));
    const Measured measured = machine.measure("--precision FP16 --iterations 6");
    EXPECT_NEAR(measured.mean_watts("FP16"), 200, 1) << on_s;
  }
}

TEST(CardsThatWorked, AnArmThatNeedsFewerCardsIsNotChargedForTheOthers) {
  Machine machine("cards=2");
  machine.arms["NF4"] = {.watts = {200}, .cards = std::vector{1}};
  const Measured measured = machine.measure("--device 0,1");
  const Json& run = measured.run("NF4");
  EXPECT_NEAR(measured.mean_watts("NF4"), 200, 1);
  EXPECT_EQ(run.at("idle_cards"), Json::array({card_uuid(0)}));
  EXPECT_NEAR(
      run.at("other_joules").at("idle_cards").get<double>() / run.at("seconds").get<double>(), 30,
      0.3);
  EXPECT_NEAR(measured.result("NF4").at("power_ratio"), 0.5, 0.01);
  EXPECT_EQ(measured.energy("NF4").at("environment").at("gpu_uuid"), card_uuid(1));
}

TEST(CardsThatWorked, ACardThatStaysIdleHoldsNoneOfTheWeights) {
  Machine machine("cards=2, memory_bytes=8589934592");
  machine.arms["FP16"] = {.weight_bytes = 15'000'000'000, .cards = std::vector{0}};
  machine.arms["NF4"] = {.weight_bytes = 15'000'000'000, .cards = std::vector{0, 1}};
  const Measured failed = machine.measure("--device 0,1", ExitCode::measurement_failed);
  EXPECT_TRUE(says(failed.run("FP16").at("error"), "cards that stayed idle"));
  EXPECT_EQ(failed.run("NF4").at("status"), "ok");
}

}  // namespace
}  // namespace ecocompute::simulation
