#include "analysis/disturbances.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "analysis/decision.hpp"
#include "analysis/results.hpp"
#include "catalog/precision.hpp"

namespace ecocompute {
namespace {

/// A session of FP16 and NF4 at 200 W, whose runs take the times that `seconds_of` gives.
Session session_timed_by(const Plan& plan, const std::function<double(bool nf4, int)>& seconds_of) {
  Session session{.plan = plan, .arms = {{.arm = "FP16"}, {.arm = "NF4"}}};
  session.plan.arms = {{"FP16", "FP16"}, {"NF4", "NF4"}};
  for (int repeat = 1; repeat <= repeats_wanted(session); ++repeat) {
    for (const Arm& arm : session.plan.arms) {
      const double seconds = seconds_of(arm.label == kNf4, repeat);
      const RunFigures figures{.tokens = 2560, .seconds = seconds, .joules = Joules(200 * seconds)};
      session.runs.push_back({.arm = arm.label, .repeat = repeat, .figures = figures});
    }
  }
  compute_results(session);
  return session;
}

struct Shares {
  double wrong_sign = 0;
  double warned = 0;
  double covered = 0;
};

/// 2% noise on every run, and `slow_share` of them 1.5 to 10 times slower.
Shares simulate_host(const Plan& plan, double true_percent, double slow_share) {
  constexpr int sessions = 2000;
  std::mt19937 random(20261226);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  std::normal_distribution<double> noise(0, 0.02);
  std::bernoulli_distribution is_slow(slow_share);
  std::uniform_real_distribution<double> slowdown(1.5, 10);
  Shares shares;
  for (int i = 0; i < sessions; ++i) {
    const Session session = session_timed_by(plan, [&](bool nf4, int) {
      const double seconds = 10 * (nf4 ? 1 + (true_percent / 100) : 1) * std::exp(noise(random));
      return is_slow(random) ? seconds * slowdown(random) : seconds;
    });
    const Measurement& result = session.results[1];
    const auto wrong =
        true_percent > 0 ? Recommendation::quantize : Recommendation::do_not_quantize;
    const Interval interval = result.comparison.confidence_interval.value();
    if (decide(result).recommendation == wrong) shares.wrong_sign += 1.0 / sessions;
    if (!find_disturbances(session).empty()) shares.warned += 1.0 / sessions;
    if (interval.low <= true_percent && true_percent <= interval.high) {
      shares.covered += 1.0 / sessions;
    }
  }
  return shares;
}

TEST(Disturbances, RarelyGiveAConfidentWrongSign) {
  for (const Plan& plan : {Plan{.repeats = 4}, Plan{.until_ci = 2}}) {
    for (const double percent : {-10.0, 10.0}) {
      EXPECT_LT(simulate_host(plan, percent, 0.1).wrong_sign, 0.01) << percent;
    }
  }
}

TEST(Disturbances, AreNotFoundInCleanNoise) {
  for (const Plan& plan : {Plan{.repeats = 4}, Plan{.until_ci = 2}}) {
    for (const double percent : {-10.0, 10.0}) {
      const Shares shares = simulate_host(plan, percent, 0);
      EXPECT_LT(shares.warned, 0.05) << percent;
      EXPECT_GE(shares.covered, 0.93) << percent;
    }
  }
}

TEST(Disturbances, NameTheRun) {
  const auto found = find_disturbances(session_timed_by(
      {.repeats = 4}, [](bool nf4, int repeat) { return nf4 && repeat == 4 ? 15.0 : 10.0; }));
  ASSERT_EQ(found.size(), 1);
  EXPECT_TRUE(found[0].cause.starts_with("Outlier: in repeat 4, NF4 was 1.5 times slower"));
  EXPECT_EQ(found[0].arm, "NF4");
}

TEST(Disturbances, ThatHitMostRunsOfOneArmWithholdTheVerdict) {
  const Session session = session_timed_by({.repeats = 12}, [](bool nf4, int repeat) {
    if (nf4) return 11.0;
    return repeat > 2 ? 30.0 : 10.0;
  });
  EXPECT_LT(session.results[1].comparison.confidence_interval.value().high, 0);
  EXPECT_EQ(decide(session.results[1]).recommendation, Recommendation::uncertain);
  EXPECT_TRUE(session.results[1].is_withheld());
}

TEST(Disturbances, LeaveALargeSavingStanding) {
  const Session session = session_timed_by({.repeats = 6}, [](bool nf4, int repeat) {
    return (nf4 ? 4.0 : 10.0) * (nf4 && repeat == 2 ? 1.5 : 1);
  });
  EXPECT_TRUE(session.results[1].disturbed);
  EXPECT_EQ(decide(session.results[1]).recommendation, Recommendation::quantize);
}

}  // namespace
}  // namespace ecocompute
