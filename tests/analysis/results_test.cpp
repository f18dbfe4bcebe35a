#include "analysis/results.hpp"

#include <gtest/gtest.h>

#include "analysis/decision.hpp"
#include "catalog/precision.hpp"
#include "support/sessions.hpp"

namespace ecocompute {
namespace {

/// FP16 takes 100 s and 20 kJ. NF4 takes 125 s, and 0.8 times the energy, give or take a factor of
/// 1.01.
void add_three_repeats(Session& session, const LoadLevel& level = {}) {
  int repeat = 0;
  for (const double noise : {1 / 1.01, 1.0, 1.01}) {
    built::add_run(session, "FP16", ++repeat, 100, 20'000, level);
    built::add_run(session, "NF4", repeat, 125, 16'000 * noise, level);
  }
}

Session analysed_session(const Plan& plan) {
  Session session = built::session_with_arms({"FP16", "NF4"}, plan);
  for (const LoadLevel& level : plan.levels()) add_three_repeats(session, level);
  compute_results(session);
  return session;
}

TEST(Analysis, GivesTheKnownFiguresUnderTheirConditions) {
  const Session session = analysed_session({.batch_size = 4});
  ASSERT_EQ(session.results.size(), 2U);
  EXPECT_EQ(session.results[0].comparison, Comparison());
  const Measurement& result = session.results[1];
  EXPECT_EQ(result.conditions.gpu_model, "NVIDIA L40S");
  EXPECT_EQ(result.conditions.precision, "NF4");
  EXPECT_EQ(result.conditions.batch_size, 4);
  EXPECT_EQ(result.timestamp, "2026-10-01T11:00:00");
  EXPECT_EQ(result.n, 3);
  EXPECT_NEAR(result.joules_per_token.value().value(), 1.6, 1e-9);
  EXPECT_NEAR(result.watts.value(), 128, 1e-9);

  const Comparison& comparison = result.comparison;
  EXPECT_EQ(comparison.baseline, "FP16");
  EXPECT_NEAR(comparison.baseline_tokens_per_s.value(), 100, 1e-9);
  EXPECT_NEAR(comparison.delta_percent.value(), -20, 1e-9);
  // 0.8 times exp(±4.303 ln(1.01) / √3), by Student's t with two degrees of freedom.
  EXPECT_NEAR(comparison.confidence_interval.value().low, -21.953, 1e-3);
  EXPECT_NEAR(comparison.confidence_interval.value().high, -17.998, 1e-3);
  EXPECT_NEAR(comparison.power_ratio().value(), 0.64, 1e-9);
  // The 4 kJ that the card saves are spent in the 25 s longer that the host runs.
  EXPECT_NEAR(comparison.timing->break_even_host_watts.value(), 160, 1e-9);
  EXPECT_EQ(decide(result).recommendation, Recommendation::quantize);
  EXPECT_TRUE(decide(session, result).allow_quant());
  EXPECT_EQ(session.best, std::vector<std::string>{"NF4"});
}

TEST(Analysis, OfOneLevelAgreesWithThatOfAFixedBatch) {
  const Session batched = analysed_session({.batch_size = 8, .host_watts = 50});
  const Session loaded = analysed_session({.host_watts = 50, .concurrencies = {8}});
  ASSERT_EQ(loaded.results.size(), 2U);
  for (const std::size_t arm : {0, 1}) {
    Measurement expected = batched.results[arm];
    expected.conditions.window = kLoadWindow;
    expected.serving = loaded.results[arm].serving;
    Timing& timing = expected.comparison.timing.edit();
    timing = {.break_even_host_watts = timing.break_even_host_watts};
    expected.comparison.timing.drop_if_empty();
    EXPECT_EQ(loaded.results[arm], expected) << arm;
  }
  EXPECT_EQ(decide(loaded.results[1]).card_verdict, EnergyVerdict::saves);
  EXPECT_EQ(decide(loaded.results[1]).recommendation, Recommendation::uncertain);
  EXPECT_FALSE(decide(loaded, loaded.results[1]).allow_quant());
  EXPECT_TRUE(loaded.best.empty());
}

TEST(Analysis, GivesNoChangeAtALevelThatSaturatedTheBaseline) {
  Session session = analysed_session({.concurrencies = {2, 8}});
  for (ecocompute::Run& run : session.runs)
    run.traffic->saturated = run.arm == kFp16 && run.level->concurrency == 8;
  compute_results(session);
  ASSERT_EQ(session.results.size(), 4U);
  EXPECT_TRUE(session.results_at({.concurrency = 2})[1].compares_energy());
  const auto highest = session.results_at({.concurrency = 8});
  EXPECT_TRUE(highest[0].is_saturated());
  EXPECT_FALSE(highest[1].comparison.delta_percent || highest[1].comparison.baseline_tokens_per_s);
  EXPECT_NEAR(highest[1].joules_per_request().value().value(), 160, 1e-9);
  EXPECT_EQ(session.capacity[0].level, LoadLevel{.concurrency = 2});
  EXPECT_EQ(session.capacity[1].level, LoadLevel{.concurrency = 8});
}

TEST(Decision, FollowsTheWallWhileTheRecommendationFollowsTheCard) {
  const Session session = analysed_session({.host_watts = 400});
  EXPECT_EQ(decide(session.results[1]).recommendation, Recommendation::quantize);
  EXPECT_EQ(decide(session.results[1]).verdict, EnergyVerdict::costs);
  EXPECT_FALSE(decide(session, session.results[1]).allow_quant());
  EXPECT_EQ(session.best, std::vector<std::string>{"FP16"});
}

TEST(Decision, LocksTheGateIfALimitedQualityWasNotMeasured) {
  const Session session = analysed_session({.max_perplexity_increase = 5});
  EXPECT_FALSE(decide(session, session.results[1]).allow_quant());
  EXPECT_EQ(session.best, std::vector<std::string>{"FP16"});
}

TEST(Decision, IsWithheldForADoubtAboutTheBaseline) {
  Session session = analysed_session({});
  session.runs[0].doubt = "another program used the card";
  compute_results(session);
  EXPECT_EQ(session.results[1].withheld, "another program used the card");
  EXPECT_EQ(decide(session.results[1]).recommendation, Recommendation::uncertain);
  EXPECT_FALSE(decide(session, session.results[1]).allow_quant());
  EXPECT_TRUE(session.best.empty());
}

}  // namespace
}  // namespace ecocompute
