#include "analysis/intervals.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "analysis/statistics.hpp"

namespace ecocompute {
namespace {

/// The share of comparisons of unchanged sessions in which some arm comes out as worse.
double false_alarms(std::size_t arms, int repeats, double noise) {
  constexpr int kComparisons = 4000;
  constexpr double kDrift = 0.03;
  std::mt19937 random(7);  // NOLINT: the same cases every time
  std::normal_distribution<double> normal;
  const auto session = [&] {
    const double level = kDrift * normal(random);
    std::vector<double> costs(static_cast<std::size_t>(repeats));
    for (double& cost : costs) cost = std::exp(level + (noise * normal(random)));
    return costs;
  };
  int alarms = 0;
  for (int i = 0; i < kComparisons; ++i) {
    bool worse = false;
    for (std::size_t arm = 0; arm < arms; ++arm) {
      const std::vector<double> before = session();
      const std::vector<double> after = session();
      const double change = std::log(geometric_mean(after) / geometric_mean(before));
      worse = change > unpaired_half_width(before, after, kDrift, arms).value() || worse;
    }
    alarms += worse ? 1 : 0;
  }
  return static_cast<double>(alarms) / kComparisons;
}

TEST(UnpairedReach, FailsUnderOneComparisonInTwentyByChanceHoweverManyArms) {
  for (const std::size_t arms : {1, 2, 6}) {
    for (const auto& [repeats, noise] : {std::pair{4, 0.02}, {2, 0.02}, {4, 0.1}}) {
      const double share = false_alarms(arms, repeats, noise);
      EXPECT_LT(share, 0.05) << arms << " arms, " << repeats << " repeats, noise " << noise;
      EXPECT_GT(share, 0.01);
    }
  }
}

TEST(UnpairedReach, IsTheDriftsAloneWithoutNoiseAndWelchsWithoutDrift) {
  const std::vector<double> level{2, 2, 2};
  EXPECT_NEAR(unpaired_half_width(level, level, 0.03, 1).value(), 1.96 * 0.03 * std::sqrt(2), 1e-5);
  EXPECT_EQ(unpaired_half_width(level, level, 0, 1), 0);
  // A deviation of 0.1 on one side: t(2) = 4.3027.
  const std::vector<double> spread{std::exp(-0.1), 1, std::exp(0.1)};
  EXPECT_NEAR(unpaired_half_width(level, spread, 0, 1).value(), 0.43027 / std::sqrt(3), 1e-5);
  EXPECT_EQ(unpaired_half_width(level, std::vector{2.0}, 0.03, 1), std::nullopt);
}

}  // namespace
}  // namespace ecocompute
