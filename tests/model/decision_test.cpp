#include "model/decision.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <random>

namespace ecocompute {
namespace decision_test {

using Names = std::vector<std::string>;

/// A format whose change in energy is known to within two points.
Contender changing_by(const char* precision, double percent) {
  return {.name = precision,
          .precision = precision,
          .baseline_name = "FP16",
          .baseline = kFp16,
          .card = {percent, Interval{percent - 2, percent + 2}},
          .costs = {percent}};
}

Contender baseline(const char* precision = "FP16") {
  return {.name = precision, .precision = precision, .is_baseline = true, .costs = {0}};
}

Contender scored(Contender contender, double perplexity_delta_percent) {
  contender.perplexity_delta_percent = perplexity_delta_percent;
  return contender;
}

/// Costs that are over three points apart can be told from each other.
Names picked(const std::vector<Contender>& all, const QualityLimits& limits = {},
             PickAim aim = PickAim::sure_saving) {
  const auto surely_cheaper = [&](std::size_t one, std::size_t other) {
    return all[one].costs[0] + 3 < all[other].costs[0];
  };
  Names names;
  for (const std::size_t at : pick(all, limits, aim, surely_cheaper)) names.push_back(all[at].name);
  return names;
}

TEST(Decide, FollowsTheSignOfTheWholeInterval) {
  const Decision saving = decide(changing_by("NF4", -10), {});
  EXPECT_EQ(saving.recommendation, Recommendation::quantize);
  EXPECT_TRUE(saving.allow_quant());
  EXPECT_EQ(saving.sentence, "Quantize.");

  const Decision cost = decide(changing_by("NF4", 10), {});
  EXPECT_EQ(cost.recommendation, Recommendation::do_not_quantize);
  EXPECT_EQ(cost.lock, "it costs energy");
  EXPECT_EQ(cost.sentence, "Keep FP16.");

  const Decision touching_zero = decide(changing_by("NF4", -2), {});
  EXPECT_EQ(touching_zero.recommendation, Recommendation::uncertain);
  EXPECT_EQ(touching_zero.lock, "it may cost energy");
}

TEST(Decide, TheGateFollowsTheWallAndTheRecommendationTheCard) {
  Contender slow = changing_by("NF4", -10);
  slow.wall = {5, Interval{3, 7}};
  EXPECT_EQ(decide(slow, {}).recommendation, Recommendation::quantize);
  EXPECT_EQ(decide(slow, {}).lock, "it costs energy at the wall");

  Contender fast = changing_by("NF4", 10);
  fast.wall = {-5, Interval{-7, -3}};
  EXPECT_EQ(decide(fast, {}).recommendation, Recommendation::do_not_quantize);
  EXPECT_TRUE(decide(fast, {}).allow_quant());

  slow.wall = EnergyChange();
  EXPECT_EQ(decide(slow, {}).lock, "its speed is unknown, and so is the host's energy");
}

TEST(Decide, ARuinousFormatPassesOnlyByAMeasurementWithinTheUsersLimit) {
  const Contender ruinous = changing_by("Q2_K", -60);
  EXPECT_EQ(decide(ruinous, {}).recommendation, Recommendation::quantize);
  EXPECT_EQ(decide(ruinous, {}).sentence, "But it ruins most models.");
  EXPECT_FALSE(decide(scored(ruinous, 1), {}).allow_quant());
  EXPECT_EQ(decide(ruinous, {50}).lock, "its quality was not measured, which fails your limit");
  EXPECT_EQ(decide(scored(ruinous, 150), {50}).lock,
            "perplexity rises 150.0%, over your limit of 50%");
  EXPECT_EQ(decide(scored(ruinous, 150), {50}).obstacle, Obstacle::ruins_quality);
  EXPECT_TRUE(decide(scored(ruinous, 50), {50}).allow_quant());
}

TEST(Pick, IsTheLargestSureSavingWithItsTies) {
  EXPECT_EQ(picked({baseline(), changing_by("Q8_0", -30), changing_by("Q4_K_M", -48),
                    changing_by("Q4_0", -50)}),
            (Names{"Q4_0", "Q4_K_M"}));
}

TEST(Pick, KeepsTheBaselineWhichTiesWithWhatIsUncertain) {
  EXPECT_EQ(picked({baseline(), changing_by("INT8", 30), changing_by("NF4", -1)}),
            (Names{"FP16", "NF4"}));
  EXPECT_EQ(picked({changing_by("NF4", -1)}), Names{});
  EXPECT_EQ(picked({}), Names{});
}

TEST(Pick, PrefersFourBitsUnlessALimitVouchesForFewer) {
  const std::vector all{baseline(), scored(changing_by("Q4_0", -50), 3),
                        scored(changing_by("Q3_K_M", -60), 8)};
  EXPECT_EQ(picked(all), Names{"Q4_0"});
  EXPECT_EQ(picked(all, {10}), Names{"Q3_K_M"});
  EXPECT_EQ(picked(all, {5}), Names{"Q4_0"});
  EXPECT_EQ(picked({all[0], all[2]}), Names{"Q3_K_M"});
}

TEST(Pick, IsNeverARuinousFormatForAnyAim) {
  const std::vector all{baseline(), scored(changing_by("Q2_K", -60), 40)};
  EXPECT_EQ(picked(all), Names{"FP16"});
  EXPECT_EQ(picked(all, {}, PickAim::least_cost), Names{"FP16"});
  EXPECT_EQ(picked(all, {50}), Names{"Q2_K"});

  Contender wider = changing_by("Q4_0", 20);
  wider.baseline_name = "Q2_K";
  wider.baseline = "Q2_K";
  EXPECT_EQ(picked({baseline("Q2_K"), wider}), Names{});
  EXPECT_EQ(decide(wider, {}).sentence, "But Q2_K ruins most models.");
}

TEST(Pick, ForTheLeastCostNeedsNoSureSaving) {
  Contender small = changing_by("NF4", 20);
  small.costs = {-10};
  EXPECT_EQ(picked({baseline(), small}, {}, PickAim::least_cost), Names{"NF4"});
}

// Properties.

int between(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }

bool one_in(int count) { return between(1, count) == 1; }

EnergyChange any_change() {
  const double percent = between(-60, 15);
  const double reach = between(1, 10);
  return {percent, Interval{percent - reach, percent + reach}};
}

/// Adds one doubt or obstacle, or widens an interval.
void make_worse(Contender& contender) {
  EnergyChange& change = contender.wall && one_in(2) ? *contender.wall : contender.card;
  const int kind = between(0, 10);
  if (kind == 0) contender.withheld = "another program used the card";
  if (kind == 1) contender.objection = "another stack cost more";
  if (kind == 2) contender.speaks_of_quantizing = false;
  if (kind == 3) contender.does_not_fit = "it is too large";
  if (kind == 4) contender.cannot_run = "the card is too old";
  if (kind == 5) contender.keeps_up = false;
  if (kind == 6) contender.perplexity_delta_percent.reset();
  if (kind == 7) change.saving_is_unproven = true;
  if (kind == 8) change.interval.reset();
  if (kind > 8 && change.interval)
    change.interval = {change.interval->low - between(0, 30),
                       change.interval->high + between(0, 30)};
}

Contender any_contender() {
  Contender contender =
      changing_by(*rc::gen::element<const char*>("Q8_0", "Q4_0", "Q3_K_M", "Q2_K", "OWN"), 0);
  contender.card = any_change();
  if (one_in(3)) contender.wall = any_change();
  // Coarse costs make many of them equal.
  contender.costs = {-10.0 * between(0, 3)};
  if (!one_in(3)) contender.perplexity_delta_percent = between(0, 20);
  if (one_in(2)) make_worse(contender);
  return contender;
}

QualityLimits any_limits() { return one_in(2) ? QualityLimits{} : QualityLimits{between(0, 20)}; }

std::vector<Contender> any_field() {
  std::vector<Contender> all;
  for (int left = between(1, 6); left > 0; --left)
    all.emplace_back(any_contender()).name += "-" + std::to_string(left);
  if (one_in(2)) all.push_back(baseline());
  return all;
}

RC_GTEST_PROP(Decide, NoLockOpensWhenADoubtIsAddedOrAnIntervalWidens, ()) {
  const QualityLimits limits = any_limits();
  Contender contender = any_contender();
  for (int step = 0; step < 4; ++step) {
    const Decision before = decide(contender, limits);
    make_worse(contender);
    const Decision after = decide(contender, limits);
    RC_ASSERT(before.allow_quant() || !after.allow_quant());
    RC_ASSERT(before.recommendation == Recommendation::quantize ||
              after.recommendation != Recommendation::quantize);
    RC_ASSERT(!after.allow_quant() || (after.is_usable() && after.verdict == EnergyVerdict::saves));
  }
}

RC_GTEST_PROP(Decide, TheRecommendationIgnoresQualityMemoryAndTheHost, ()) {
  const Contender contender = any_contender();
  Contender other = contender;
  other.precision = "IQ1_M";
  other.perplexity_delta_percent = 900;
  other.does_not_fit = "it is too large";
  other.wall = any_change();
  RC_ASSERT(decide(other, any_limits()).recommendation == decide(contender, {}).recommendation);
}

RC_GTEST_PROP(Pick, DoesNotDependOnTheOrderOfTheContenders, (unsigned seed)) {
  const QualityLimits limits = any_limits();
  const PickAim aim = one_in(2) ? PickAim::sure_saving : PickAim::least_cost;
  std::vector<Contender> all = any_field();
  const Names before = picked(all, limits, aim);
  std::ranges::shuffle(all, std::mt19937(seed));
  const Names after = picked(all, limits, aim);
  RC_ASSERT(std::ranges::is_permutation(before, after));
  if (!before.empty()) RC_ASSERT(before.front() == after.front());
}

RC_GTEST_PROP(Pick, IsAllowedByTheGateWheneverAnyContenderIs, ()) {
  const QualityLimits limits = any_limits();
  const std::vector<Contender> all = any_field();
  const auto is_allowed = [&](const Contender& each) { return decide(each, limits).allow_quant(); };
  const auto best = pick(all, limits, PickAim::sure_saving, [](auto, auto) { return false; });
  for (const std::size_t at : best) RC_ASSERT(decide(all[at], limits).is_usable());
  if (std::ranges::any_of(all, is_allowed)) {
    RC_ASSERT(!best.empty());
    for (const std::size_t at : best) RC_ASSERT(is_allowed(all[at]));
  } else {
    if (!best.empty()) RC_ASSERT(all[best.front()].is_baseline);
  }
}

}  // namespace decision_test
}  // namespace ecocompute
