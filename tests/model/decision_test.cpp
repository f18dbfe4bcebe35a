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
          .costs = {100 + percent}};
}

Contender baseline(const char* precision = "FP16") {
  return {.name = precision, .precision = precision, .is_baseline = true, .costs = {100}};
}

Contender scored(Contender contender, double perplexity_delta_percent) {
  contender.perplexity_delta_percent = perplexity_delta_percent;
  return contender;
}

Contender diverging(Contender contender, double kl_divergence) {
  contender.divergence = Divergence{.kl_divergence = kl_divergence};
  return contender;
}

Contender typically(Contender contender, double perplexity_percent) {
  contender.typical_loss = {perplexity_percent, perplexity_percent / 100};
  return contender;
}

Contender against(Contender contender, const char* quantized_baseline) {
  contender.baseline_name = quantized_baseline;
  contender.baseline = quantized_baseline;
  contender.scored_against_quantized = true;
  return contender;
}

Contender too_large(Contender contender, bool offloaded = false) {
  contender.does_not_fit = "it is too large";
  contender.offloaded = offloaded;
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
  EXPECT_EQ(decide(slow, {}).lock, "its speed is unknown, and so is its energy at the wall");
}

TEST(Decide, WithPromptsAllButTheRecommendationFollowsTheAnswers) {
  Measurement row{
      .conditions = {.precision = "Q4_0"},
      .comparison = {
          .baseline = "FP16", .delta_percent = -45, .confidence_interval = Interval{-47, -43}}};
  row.answers.edit() = {.delta_percent = 14, .confidence_interval = Interval{6, 23}};
  EXPECT_EQ(decide(row).card_verdict, EnergyVerdict::costs);
  EXPECT_EQ(decide(row).lock, "it costs energy per answer");
  EXPECT_EQ(decide(row).recommendation, Recommendation::quantize);
  row.answers.edit().confidence_interval.reset();
  EXPECT_EQ(decide(row).verdict, EnergyVerdict::uncertain);
}

TEST(Ceiling, LocksAboveEitherFigure) {
  const Contender saving = changing_by("Q4_0", -50);
  EXPECT_TRUE(decide(saving, {}).allow_quant());
  EXPECT_TRUE(decide(diverging(scored(saving, 15), 0.15), {}).allow_quant());
  EXPECT_EQ(decide(scored(saving, 19.5), {}).lock,
            "it loses too much quality: perplexity rises 19.5%, over the default limit of 15%");
  const Contender diverged = diverging(scored(saving, 3), 0.197);
  EXPECT_EQ(
      decide(diverged, {}).lock,
      "it loses too much quality: its KL divergence is 0.197, over the default limit of 0.15");
  EXPECT_EQ(decide(diverged, {}).recommendation, Recommendation::quantize);
  for (const PickAim aim : {PickAim::sure_saving, PickAim::likely_saving, PickAim::least_cost})
    EXPECT_EQ(picked({baseline(), diverged}, {}, aim), Names{"FP16"});
}

TEST(Ceiling, LocksWhatIsSurelyLessAccurateByOverTwoPoints) {
  Contender arm = scored(changing_by("Q4_0", -50), 1);
  arm.accuracy_interval = {-11, -1};
  EXPECT_TRUE(decide(arm, {}).allow_quant());
  arm.accuracy_interval = {-11, -2.5};
  EXPECT_EQ(decide(arm, {}).lock,
            "it loses too much quality: it is at least 2.5 points less accurate");
  // No limit on perplexity or divergence says that wrong answers are welcome.
  EXPECT_EQ(picked({baseline(), arm}, {50}), Names{"FP16"});
}

TEST(Ceiling, IsReplacedWholeByEitherLimit) {
  const Contender lossy = diverging(scored(changing_by("Q4_0", -50), 20), 0.2);
  EXPECT_TRUE(decide(lossy, {25}).allow_quant());
  EXPECT_TRUE(decide(lossy, {.max_kl_divergence = 0.25}).allow_quant());
  EXPECT_FALSE(decide(lossy, {25, 0.1}).allow_quant());
  EXPECT_FALSE(decide(lossy, {10, 0.25}).allow_quant());
  EXPECT_EQ(decide(scored(changing_by("Q4_0", -50), 1), {.max_kl_divergence = 0.25}).lock,
            "its KL divergence was not measured, which fails your limit");
}

TEST(Ceiling, ATypicalLossDecidesThePickAndNeverTheGate) {
  const Contender mild = typically(changing_by("Q5_K_M", -40), 1);
  const Contender harsh = typically(changing_by("Q3_K_M", -60), 25);
  EXPECT_TRUE(decide(harsh, {}).allow_quant());
  EXPECT_FALSE(decide(mild, {5}).allow_quant());
  const std::vector all{baseline(), mild, harsh};
  EXPECT_EQ(picked(all, {}, PickAim::likely_saving), Names{"Q5_K_M"});
  EXPECT_EQ(picked(all, {30}, PickAim::likely_saving), Names{"Q3_K_M"});
  EXPECT_EQ(picked(all, {0.5}, PickAim::likely_saving), Names{"FP16"});
  EXPECT_EQ(picked(all, {.max_kl_divergence = 0.02}, PickAim::likely_saving), Names{"Q5_K_M"});
  EXPECT_EQ(picked({baseline(), mild, scored(harsh, 9)}, {}, PickAim::likely_saving),
            Names{"Q3_K_M"});
}

TEST(Ceiling, DoesNotBlameAWiderFormatForItsBaselinesLoss) {
  EXPECT_TRUE(decide(diverging(against(changing_by("Q8_0", 5), "Q4_0"), 0.2), {}).is_usable());
  EXPECT_FALSE(decide(diverging(against(changing_by("Q3_K_M", -9), "Q4_0"), 0.2), {}).is_usable());
}

TEST(Decide, ARuinousFormatPassesOnlyByAMeasurement) {
  const Contender ruinous = changing_by("Q2_K", -60);
  EXPECT_EQ(decide(ruinous, {}).recommendation, Recommendation::quantize);
  EXPECT_EQ(decide(ruinous, {}).sentence, "But it ruins most models.");
  EXPECT_TRUE(decide(scored(ruinous, 9), {}).allow_quant());
  EXPECT_EQ(decide(ruinous, {50}).lock, "its quality was not measured, which fails your limit");
  EXPECT_EQ(decide(scored(ruinous, 150), {50}).lock,
            "it loses too much quality: perplexity rises 150.0%, over your limit of 50%");
  EXPECT_EQ(decide(scored(ruinous, 150), {50}).obstacle, Obstacle::ruins_quality);
  EXPECT_TRUE(decide(scored(ruinous, 50), {50}).allow_quant());
}

TEST(Decide, AnUnderstatedLossDoesNotClearARuinousFormat) {
  Contender rough = diverging(changing_by("Q2_K", -60), 0.1);
  EXPECT_TRUE(decide(rough, {}).allow_quant());
  EXPECT_EQ(decide(against(rough, "Q4_0"), {}).lock, "it ruins most models");
  rough.divergence->method = DivergenceMethod::top_k;
  EXPECT_EQ(decide(rough, {}).lock, "it ruins most models");
  EXPECT_TRUE(decide(rough, {.max_kl_divergence = 0.12}).allow_quant());
}

TEST(Decide, WhatTheUserRanNeedsNoMoreRoomForTheGate) {
  Contender tight = too_large(changing_by("Q8_0", -30));
  EXPECT_EQ(decide(tight, {}).lock, "it is too large");
  tight.has_run_there = true;
  EXPECT_TRUE(decide(tight, {}).allow_quant());
  EXPECT_EQ(picked({tight}), Names{});
}

TEST(Pick, IsTheLeastLossWithinATenthOfTheLeastEnergy) {
  // Without figures of quality, the wider format is taken to lose less.
  EXPECT_EQ(picked({baseline(), changing_by("Q8_0", -30), changing_by("Q4_K_M", -46),
                    changing_by("Q4_0", -50)}),
            Names{"Q4_K_M"});
  EXPECT_EQ(picked({baseline(), changing_by("Q4_K_M", -44), changing_by("Q4_0", -50)}),
            Names{"Q4_0"});
  const Contender wide = scored(changing_by("Q4_1", -48), 4);
  const Contender narrow = scored(changing_by("IQ4_XS", -50), 3);
  EXPECT_EQ(picked({baseline(), wide, narrow}), Names{"IQ4_XS"});
  // Divergence is the finer yardstick, where all have one.
  EXPECT_EQ(picked({baseline(), diverging(wide, 0.03), diverging(narrow, 0.04)}), Names{"Q4_1"});
  EXPECT_EQ(picked({baseline(), diverging(wide, 0.03), narrow}), Names{"IQ4_XS"});
}

TEST(Pick, IsTheBaselineWhereThatIsWithinATenth) {
  const Contender slight = scored(changing_by("Q8_0", -8), -0.1);
  EXPECT_TRUE(decide(slight, {}).allow_quant());
  EXPECT_EQ(picked({baseline(), slight}), Names{"FP16"});
  EXPECT_EQ(picked({baseline(), changing_by("Q8_0", -10)}), Names{"Q8_0"});
}

TEST(Pick, TiesOnlyWithWhatLosesAsLittleAndMayCostAsLittle) {
  EXPECT_EQ(
      picked({baseline(), scored(changing_by("INT8", -48), 1), scored(changing_by("NF4", -50), 1)}),
      (Names{"NF4", "INT8"}));
}

TEST(Pick, InAMeasurementKeepsTheBaselineUntilASavingIsSure) {
  Contender unsure = changing_by("NF4", -20);
  unsure.card.interval = {-45, 10};
  EXPECT_EQ(picked({baseline(), changing_by("INT8", 30), unsure}), (Names{"FP16", "NF4"}));
  EXPECT_EQ(picked({baseline(), changing_by("NF4", -1)}), Names{"FP16"});
  EXPECT_EQ(picked({baseline(), unsure}, {}, PickAim::likely_saving), Names{"NF4"});
  unsure.objection = "it was measured to cost";
  EXPECT_EQ(picked({baseline(), unsure}, {}, PickAim::likely_saving), Names{"FP16"});
  EXPECT_EQ(picked({}), Names{});
}

TEST(Pick, TakesWhatFitsOrElseWhatRunsOffloaded) {
  std::vector all{too_large(baseline()), too_large(changing_by("Q8_0", -70)),
                  too_large(changing_by("Q4_0", -60), /*offloaded=*/true), changing_by("Q2_K", -50),
                  changing_by("Q3_K_M", 20)};
  EXPECT_EQ(picked(all, {}, PickAim::likely_saving), Names{"Q3_K_M"});
  all.pop_back();
  EXPECT_EQ(picked(all, {}, PickAim::likely_saving), Names{"Q4_0"});
  EXPECT_FALSE(decide(all[2], {}).allow_quant());
  all[2].offloaded = false;
  EXPECT_EQ(picked(all, {}, PickAim::likely_saving), Names{});
}

TEST(Pick, IsNeverARuinousFormatForAnyAim) {
  const std::vector all{baseline(), scored(changing_by("Q2_K", -60), 40)};
  EXPECT_EQ(picked(all), Names{"FP16"});
  EXPECT_EQ(picked(all, {}, PickAim::least_cost), Names{"FP16"});
  EXPECT_EQ(picked(all, {50}), Names{"Q2_K"});

  const Contender wider = against(changing_by("Q4_0", 20), "Q2_K");
  EXPECT_EQ(picked({baseline("Q2_K"), wider}), Names{"Q4_0"});
  EXPECT_EQ(decide(wider, {}).sentence, "But Q2_K ruins most models.");
}

TEST(Pick, ForTheLeastCostNeedsNoSureSaving) {
  Contender small = changing_by("NF4", 20);
  small.costs = {95};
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
  if (kind == 6) contender.shape_is_guessed = true;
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
  contender.costs = {100 - (5.0 * between(0, 6))};
  if (!one_in(3)) contender.perplexity_delta_percent = between(0, 20);
  if (one_in(2)) contender = diverging(contender, between(0, 20) / 100.0);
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
  const auto aim = static_cast<PickAim>(between(0, 2));
  std::vector<Contender> all = any_field();
  const Names before = picked(all, limits, aim);
  std::ranges::shuffle(all, std::mt19937(seed));
  const Names after = picked(all, limits, aim);
  RC_ASSERT(std::ranges::is_permutation(before, after));
  if (!before.empty()) RC_ASSERT(before.front() == after.front());
}

RC_GTEST_PROP(Pick, IsUsableComesFirstAndCostsLittleMoreThanAnyThatTheGateAllows, ()) {
  const QualityLimits limits = any_limits();
  const auto aim = static_cast<PickAim>(between(0, 2));
  const std::vector<Contender> all = any_field();
  const auto best = pick(all, limits, aim, [](auto, auto) { return false; });
  for (const std::size_t at : best) RC_ASSERT(decide(all[at], limits).is_usable());
  if (!best.empty()) RC_ASSERT(order_by_merit(all, limits, aim).front() == best.front());
  for (const Contender& each : all) {
    if (!decide(each, limits).allow_quant()) continue;
    RC_ASSERT(!best.empty());
    RC_ASSERT(all[best.front()].costs[0] <= 1.1001 * each.costs[0]);
  }
}

}  // namespace decision_test
}  // namespace ecocompute
