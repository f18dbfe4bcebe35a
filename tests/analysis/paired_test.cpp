#include "analysis/intervals.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "analysis/results.hpp"
#include "analysis/statistics.hpp"
#include "model/trace.hpp"

namespace ecocompute {
namespace {

TEST(Paired, MatchesAWorkedInterval) {
  // Logarithms 0.1, 0.2 and 0.3: a deviation of 0.1, and t(0.975, 2) = 4.302653.
  const RatioEstimate estimate =
      estimate_ratio(std::vector{std::exp(0.1), std::exp(0.2), std::exp(0.3)});
  EXPECT_NEAR(estimate.ratio, std::exp(0.2), 1e-12);
  EXPECT_NEAR(std::log(estimate.interval.value().high), 0.2 + 0.4302653 / std::sqrt(3.0), 1e-6);
  EXPECT_NEAR(std::log(estimate.interval.value().low), 0.2 - 0.4302653 / std::sqrt(3.0), 1e-6);
}

TEST(Paired, OnePairHasNoInterval) { EXPECT_FALSE(estimate_ratio(std::vector{1.2}).interval); }

TEST(Paired, NoVarianceNeedsNoSecondStage) {
  EXPECT_EQ(repeats_needed(std::vector(5, 0.9), 0.01, 30), 5);
}

TEST(Paired, TheSecondStageKeepsThePilotsSpread) {
  const std::vector ratios{1.0, 1.1, 0.9, 1.05, 0.95, 9.0, 1 / 9.0};
  const auto width = [](const RatioEstimate& estimate) {
    return std::log(estimate.interval.value().high / estimate.ratio);
  };
  EXPECT_NEAR(width(estimate_ratio(ratios, 5)),
              width(estimate_ratio(std::span(ratios).first(5))) * std::sqrt(5.0 / 7), 1e-12);
}

TEST(Integral, FollowsTheTrapezoidRule) {
  EXPECT_DOUBLE_EQ(integrate(Trace{{0, 100}, {0.1, 120}, {0.25, 110}}).value(), 28.25);
  EXPECT_EQ(integrate(Trace{{1, 100}}).value(), 0);
}

TEST(Summary, ASlopeIgnoresTheIntercept) {
  EXPECT_DOUBLE_EQ(
      slope(std::vector{64.0, 320.0, 576.0}, std::vector{628.0, 1140.0, 1652.0}).value(), 2);
  EXPECT_FALSE(slope(std::vector{1.0, 1.0}, std::vector{1.0, 2.0}));
}

/// Sessions of FP16 and NF4 on a card that drifts between repeats and is noisy within them.
class Simulation {
 public:
  static constexpr double kTrueRatio = 1.17;
  static constexpr int kSessions = 4000;

  explicit Simulation(double noise) : noise_(0, noise) {}

  Measurement measure(const Plan& plan) {
    Session session{.plan = plan, .arms = {{.arm = "FP16"}, {.arm = "NF4"}}};
    session.plan.arms = {{"FP16", "FP16"}, {"NF4", "NF4"}};
    for (int repeat = 1, wanted = repeats_wanted(session); repeat <= wanted; ++repeat) {
      const double day = 1000 * std::exp(drift_(random_));
      add_run(session, "FP16", repeat, day);
      add_run(session, "NF4", repeat, day * kTrueRatio);
      if (repeat == wanted) wanted = repeats_wanted(session);
    }
    compute_results(session);
    return session.results[1];
  }

  double coverage(const Plan& plan) {
    int covered = 0;
    for (int i = 0; i < kSessions; ++i) {
      const Interval interval = measure(plan).comparison.confidence_interval.value();
      const double truth = percent_change(kTrueRatio);
      covered += interval.low <= truth && truth <= interval.high ? 1 : 0;
    }
    return static_cast<double>(covered) / kSessions;
  }

 private:
  void add_run(Session& session, const char* arm, int repeat, double joules) {
    const RunFigures figures{
        .tokens = 2560, .seconds = 10, .joules = Joules(joules * std::exp(noise_(random_)))};
    session.runs.push_back({.arm = arm, .repeat = repeat, .figures = figures});
  }

  std::mt19937 random_{20260925};  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  std::normal_distribution<double> drift_{0, 0.1};
  std::normal_distribution<double> noise_;
};

TEST(Coverage, OfFixedRepeatsIsNominal) {
  for (const int repeats : {2, 4, 10}) {
    EXPECT_NEAR(Simulation(0.03).coverage({.repeats = repeats}), 0.95, 0.015) << repeats;
  }
}

TEST(Coverage, OfUntilCiIsNominal) {
  for (const double points : {1.0, 3.0, 6.0}) {
    EXPECT_NEAR(Simulation(0.03).coverage({.until_ci = points}), 0.95, 0.015) << points;
  }
}

TEST(UntilCi, ReachesTheAskedHalfWidth) {
  Simulation simulation(0.02);
  for (int i = 0; i < 100; ++i) {
    const Measurement result = simulation.measure({.until_ci = 3, .max_repeats = 500});
    const Interval interval = result.comparison.confidence_interval.value();
    // The second stage moves the ratio a little, and the width in points with it.
    EXPECT_LE((interval.high - interval.low) / 2, 3 * 1.05);
    EXPECT_GE(result.n, kPilotRepeats);
  }
}

}  // namespace
}  // namespace ecocompute
