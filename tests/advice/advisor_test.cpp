// Advice on evidence that is built in memory, so that each test shows which rows decide.
#include "advice/advisor.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "advice/crossover.hpp"
#include "advice/predictors.hpp"

namespace ecocompute {
namespace advisor_test {

/// A published comparison of NF4 with FP16 on an RTX 4090, from three runs that agree closely.
Measurement published(double params_b, double delta_percent) {
  return {.conditions = {.gpu_model = "RTX 4090",
                         .gpu_arch = "ada",
                         .engine = "transformers",
                         .stack_id = "their-stack",
                         .params_b = params_b,
                         .precision = "NF4"},
          .session_id = "theirs",
          .n = 3,
          .joules_per_token = Joules(params_b * (1 + (delta_percent / 100))),
          .comparison = {.baseline = "FP16",
                         .differs_in = {"precision"},
                         .delta_percent = delta_percent,
                         .confidence_interval = Interval{delta_percent - 1, delta_percent + 1}},
          .source = {.origin = Origin::published}};
}

/// The same from the user's own machine.
Measurement mine(double params_b, double delta_percent) {
  Measurement row = published(params_b, delta_percent);
  row.conditions.stack_id = "my-stack";
  row.session_id = "mine";
  row.source = {.origin = Origin::measured};
  return row;
}

Measurement in_llama_cpp(Measurement row) {
  row.conditions.engine = "llama.cpp";
  row.conditions.precision = "Q4_0";
  return row;
}

Question about(double params_b, const char* precision = "NF4", const char* stack = "") {
  return {.card = card_named("RTX 4090", "ada"),
          .params_b = params_b,
          .precision = precision,
          .stack = stack};
}

Advisor knowing_only(std::vector<Measurement> rows) {
  return Advisor::from({.measurements = std::move(rows), .bundled = false});
}

std::string_view predictor_for(const Question& question, const Evidence& evidence) {
  const EvidenceIndex index(evidence);
  return choose_predictor(Inquiry(question, index)).name;
}

TEST(Advisor, AMeasuredSizeGetsItsMeasurementAndOtherSizesAPrediction) {
  // The middle size lies far off the line through the other two.
  const Advisor advisor = knowing_only({published(1, 30), published(3, -35), published(7, -10)});

  const Advice measured = advisor.advise(about(3));
  EXPECT_EQ(measured.basis, Basis::measured);
  EXPECT_NEAR(measured.delta_percent.value(), -35, 1e-9);
  EXPECT_NEAR(measured.baseline.joules_per_token->value(), 3, 1e-9);
  EXPECT_EQ(measured.n, 3);

  EXPECT_EQ(advisor.advise(about(5)).basis, Basis::interpolated);
  EXPECT_EQ(advisor.advise(about(14)).basis, Basis::predicted);
  EXPECT_EQ(advisor.advise(about(14)).n, std::nullopt);
}

TEST(Advisor, WithoutEvidenceThereIsNoFigureAndTheGateIsLocked) {
  const Advice advice = knowing_only({}).advise(about(7));
  EXPECT_EQ(advice.basis, Basis::none);
  EXPECT_EQ(advice.delta_percent, std::nullopt);
  EXPECT_FALSE(advice.decision.allow_quant());
}

TEST(Advisor, TheUsersOwnRowsBeatPublishedOnes) {
  const Advisor advisor = knowing_only({mine(7, 20), published(7, -30)});

  const Advice advice = advisor.advise(about(7));
  EXPECT_EQ(advice.stack_id, "my-stack");
  EXPECT_NEAR(advice.delta_percent.value(), 20, 1e-9);
  EXPECT_TRUE(advice.evidence.at(0).own());

  EXPECT_NEAR(advisor.advise(about(7, "NF4", "their-stack")).delta_percent.value(), -30, 1e-9);
}

TEST(Advisor, RowsThatDecideNothingOpenNoGate) {
  EXPECT_TRUE(knowing_only({mine(7, -50)}).advise(about(7)).decision.allow_quant());

  for (const char* doubt : {"sparse_sampling", "idle_subtracted", "sign_only", "withheld"}) {
    Measurement doubted = mine(7, -50);
    doubted.add_flag(doubt);
    const Advice advice = knowing_only({doubted}).advise(about(7));
    EXPECT_FALSE(advice.decision.allow_quant()) << doubt;
    EXPECT_EQ(advice.decision.recommendation, Recommendation::uncertain) << doubt;
  }

  Measurement one_pair = mine(7, -50);
  one_pair.n = 1;
  one_pair.comparison.confidence_interval.reset();
  EXPECT_FALSE(knowing_only({one_pair}).advise(about(7)).decision.allow_quant());
}

TEST(Advisor, AdviceOutlivesItsAdvisor) {
  Measurement speed_alone = in_llama_cpp(mine(7, 0));
  speed_alone.session_id = "a name that is too long to lie within its string";
  speed_alone.joules_per_token.reset();
  speed_alone.comparison = {};
  speed_alone.tokens_per_s = 120;
  Measurement compared = mine(7, -20);
  compared.session_id = speed_alone.session_id;

  const Advice measured = knowing_only({compared}).advise(about(7));
  const Advice modelled = knowing_only({speed_alone}).advise(about(7, "Q4_0"));
  // This one would take over the memory that the first two have given back.
  const Advisor later = knowing_only({published(1, 10)});

  EXPECT_EQ(measured.evidence.at(0).conditions, compared.conditions);
  EXPECT_EQ(measured.evidence.at(0).session_id, compared.session_id);
  EXPECT_EQ(modelled.measurements.at(0).session_id, speed_alone.session_id);
}

TEST(Advisor, CopiesOfBundledRowsAreNotCountedTwice) {
  const Evidence bundled = with_bundled();
  Measurement copy = bundled.measurements.at(0);
  copy.source = {.origin = Origin::imported};
  const Evidence both = with_bundled({copy, mine(7, -20)});
  ASSERT_EQ(both.measurements.size(), bundled.measurements.size() + 1);
  EXPECT_EQ(both.measurements.back().session_id, "mine");
}

TEST(Predictors, EachKindOfQuestionGoesToItsOwn) {
  Measurement under_load = in_llama_cpp(mine(7, -20));
  under_load.conditions.rate = 2;
  Measurement old_kernel = in_llama_cpp(published(3, 40));
  old_kernel.add_flag("host_bound");
  const Evidence evidence{.measurements = {published(1, 30), published(7, -10), under_load,
                                           in_llama_cpp(published(1, -20)), old_kernel}};
  Question at_a_rate = about(7, "Q4_0");
  at_a_rate.rate = 2;
  Question on_an_old_card = about(7, "NVFP4");
  on_an_old_card.card = card_named("Tesla P40", "pascal");

  EXPECT_EQ(predictor_for(about(7, "FP16"), evidence), "unquantized");
  EXPECT_EQ(predictor_for(at_a_rate, evidence), "measured as asked");
  EXPECT_EQ(predictor_for(about(7), evidence), "measured");
  EXPECT_EQ(predictor_for(on_an_old_card, evidence), "cannot run");
  EXPECT_EQ(predictor_for(about(3), evidence), "interpolated");
  EXPECT_EQ(predictor_for(about(14), evidence), "ratio model");
  EXPECT_EQ(predictor_for(about(7, "INT8"), evidence), "speeds alone");

  // Outside transformers, physics beats other people's doubted rows and the lines between sizes.
  EXPECT_EQ(predictor_for(about(2, "Q4_0"), evidence), "physics");
  EXPECT_EQ(predictor_for(about(3, "Q4_0"), evidence), "physics");
  EXPECT_EQ(predictor_for(about(3, "Q4_0"), {evidence.measurements, /*bundled=*/false}),
            "measured less reliably");
  EXPECT_EQ(
      predictor_for(about(2, "Q4_0"), {{in_llama_cpp(mine(1, -20)), in_llama_cpp(mine(3, -40))}}),
      "between own sizes");
}

TEST(Predictors, AChartsCurveShowsWhatAdviceSays) {
  for (const bool by_physics : {false, true}) {
    Evidence evidence{.measurements = {published(1, 30), published(7, -30)}};
    if (by_physics)
      std::ranges::transform(evidence.measurements, evidence.measurements.begin(), in_llama_cpp);
    const char* precision = by_physics ? "Q4_0" : "NF4";
    const Advisor advisor = Advisor::from(evidence);
    const EvidenceIndex index(evidence);
    const Series& series = index.comparison_groups().begin()->second.series().at(0);
    const Crossover curve = advisor.crossovers({}).at(0);
    for (const double size : {0.5, 3.0, 10.0}) {
      const Advice drawn = predict_on_curve(curve, series, size, index);
      const Advice advised = advisor.advise(about(size, precision, "their-stack"));
      EXPECT_EQ(drawn.delta_percent.value(), advised.delta_percent.value());
      EXPECT_EQ(drawn.confidence_interval, advised.confidence_interval);
    }
  }
}

TEST(Crossovers, AreDoubtfulIfTrustedRowsShowAnotherShape) {
  const auto is_doubtful = [](std::size_t doubted_row) {
    Evidence evidence{.measurements = {published(1, 30), published(3, 10), published(7, -30)}};
    evidence.measurements.at(doubted_row).add_flag("sparse_sampling");
    return Advisor::from(evidence).crossovers({}).at(0).doubtful;
  };
  EXPECT_FALSE(is_doubtful(0));
  EXPECT_FALSE(is_doubtful(1));
  EXPECT_TRUE(is_doubtful(2));
}

/// The rows are dated, because the order of undated rows tells which is the newest.
RC_GTEST_PROP(Advisor, TheOrderOfDatedRowsChangesNoAnswer, ()) {
  const auto any_size = [] { return *rc::gen::element(0.5, 1.5, 3.0, 7.0); };
  const auto up_to = [](int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); };
  std::vector<Measurement> rows;
  for (int day = 10 + up_to(6); day >= 10; --day) {
    Measurement row = (up_to(3) == 0 ? mine : published)(any_size(), up_to(100) - 50);
    row.timestamp = "2026-03-" + std::to_string(day);
    row.session_id += row.timestamp;
    if (up_to(3) == 0) row.conditions.stack_id += "-upgraded";
    if (up_to(4) == 0) row.conditions.gpu_model = "RTX 4080";
    if (up_to(4) == 0) row.add_flag("sparse_sampling");
    rows.push_back(row);
  }
  const Question question = about(up_to(2) == 0 ? any_size() : 5);
  const Advice first = knowing_only(rows).advise(question);
  std::ranges::shuffle(rows, std::mt19937(up_to(1000)));
  const Advice second = knowing_only(rows).advise(question);

  // Sums come out a little differently in another order.
  const auto agree = [](double a, double b) { return std::abs(a - b) < 1e-3; };
  RC_ASSERT(first.basis == second.basis);
  RC_ASSERT(first.stack_id == second.stack_id);
  RC_ASSERT(agree(first.delta_percent.value(), second.delta_percent.value()));
  RC_ASSERT(agree(first.confidence_interval->low, second.confidence_interval->low));
  RC_ASSERT(agree(first.confidence_interval->high, second.confidence_interval->high));
  RC_ASSERT(first.decision.recommendation == second.decision.recommendation);
  RC_ASSERT(first.decision.allow_quant() == second.decision.allow_quant());
}

}  // namespace advisor_test
}  // namespace ecocompute
