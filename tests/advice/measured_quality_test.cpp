// Which of the stored figures of quality speak for a question.
#include <gtest/gtest.h>

#include <algorithm>

#include "advice/advisor.hpp"
#include "advice/comparisons/quality_index.hpp"
#include "advice/gate.hpp"
#include "advice/next_step.hpp"
#include "catalog/engine.hpp"
#include "model/decision.hpp"
#include "render/text/advice.hpp"

namespace ecocompute {
namespace measured_quality {

constexpr const char* kModel = "meta-llama/Llama-3.1-8B-Instruct";

/// A session's result on a CPU without a sensor.
Measurement scored(double perplexity_percent, double kl_divergence) {
  Measurement row{.conditions = {.gpu_model = "unknown",
                                 .engine = "llama.cpp",
                                 .model = kModel,
                                 .params_b = 8.03,
                                 .precision = "Q4_K_M"},
                  .n = 3,
                  .tokens_per_s = 10,
                  .comparison = {.baseline = "FP16",
                                 .differs_in = {"precision"},
                                 .baseline_tokens_per_s = 4,
                                 .perplexity_delta_percent = perplexity_percent},
                  .source = {.origin = Origin::measured, .coverage = Coverage::whole_arm}};
  row.comparison.divergence.edit().kl_divergence = kl_divergence;
  return row;
}

Question asked(const char* model = kModel) {
  return {.card = card_named("RTX 4090", ""),
          .model = model_named(model),
          .params_b = 8,
          .precision = "Q4_K_M",
          .engine = kLlamaCpp};
}

Advice advice_from(std::vector<Measurement> rows, const Question& question = asked()) {
  return Advisor::from(with_bundled(std::move(rows))).advise(question);
}

bool informs(const Measurement& row, const Question& question = asked()) {
  const Advice advice = advice_from({row}, question);
  return advice.perplexity_delta_percent == row.comparison.perplexity_delta_percent ||
         advice.divergence;
}

TEST(MeasuredQuality, NamesOfOneModelHaveOneIdentity) {
  for (const char* name :
       {"bartowski/Meta-Llama-3.1-8B-Instruct-GGUF", "llama3.1:8b-instruct-q4_K_M",
        "/models/Llama-3.1-8B-Instruct.Q8_0.gguf", "Llama-3.1-8B-Instruct-UD-Q4_K_XL.gguf",
        "hf.co/unsloth/Llama-3.1-8B-Instruct-GGUF:Q6_K", "Llama-3.1-8B-Instruct-AWQ-INT4"}) {
    EXPECT_EQ(model_identity(name), model_identity(kModel)) << name;
  }
  for (const char* name : {"Llama-3.1-8B", "Llama-3-8B-Instruct", "Llama-3.1-70B-Instruct"})
    EXPECT_NE(model_identity(name), model_identity(kModel)) << name;
}

TEST(MeasuredQuality, FromACpuLocksAndOpensTheGateOnAnyCard) {
  EXPECT_TRUE(advice_from({}).decision.allow_quant());
  EXPECT_FALSE(advice_from({scored(16, 0.03)}).decision.allow_quant());
  EXPECT_FALSE(advice_from({scored(3, 0.16)}).decision.allow_quant());
  Question limited = asked();
  limited.max_kl_divergence = 0.05;
  EXPECT_FALSE(advice_from({}, limited).decision.allow_quant());
  Measurement withheld = scored(3, 0.03);
  withheld.add_flag(kWithheld);
  EXPECT_TRUE(advice_from({withheld}, limited).decision.allow_quant());
}

TEST(MeasuredQuality, FromATableMeetsALimitOnlyIfItWasRepeatedAndIsNotInDoubt) {
  Question limited = asked();
  limited.max_perplexity_increase = 5;
  Measurement row = scored(3, 0.03);
  row.source = {.origin = Origin::imported};
  EXPECT_TRUE(advice_from({row}, limited).decision.allow_quant());
  row.n = 1;
  EXPECT_FALSE(advice_from({row}, limited).decision.allow_quant());
  row.n = 3;
  row.joules_per_token = Joules(2);
  row.comparison.delta_percent = -50;
  row.add_flag(kWithheld);
  EXPECT_FALSE(advice_from({row}, limited).decision.allow_quant());
}

TEST(MeasuredQuality, SpeaksOnlyForThatModel) {
  const Measurement row = scored(31, 0.3);
  EXPECT_TRUE(informs(row, asked("llama3.1:8b")));
  for (const char* other : {"Qwen/Qwen3-8B", "Llama-3-8B-Instruct", "8B", "synthetic:llama-3.1-8b",
                            "Llama-3.1-8B-Instruct-abliterated"}) {
    EXPECT_FALSE(informs(row, asked(other))) << other;
  }
  Measurement smaller = row;
  smaller.conditions.params_b = 1;
  EXPECT_FALSE(informs(smaller));
}

TEST(MeasuredQuality, NeedsRealWeightsThatDifferInTheirFormatAlone) {
  const auto changed = [](void (*change)(Measurement&)) {
    Measurement row = scored(31, 0.3);
    change(row);
    return row;
  };
  EXPECT_TRUE(informs(changed([](auto& row) { row.comparison.baseline = "FP32"; })));
  EXPECT_TRUE(informs(changed([](auto& row) { row.conditions.engine = "ollama"; })));
  EXPECT_TRUE(informs(changed([](auto& row) { row.conditions.precision = "Q4_K"; })));
  EXPECT_FALSE(informs(changed([](auto& row) { row.conditions.precision = "Q4_K_S"; })));
  EXPECT_FALSE(informs(changed([](auto& row) { row.comparison.baseline = "Q8_0"; })));
  EXPECT_FALSE(informs(changed([](auto& row) { row.add_flag(kSyntheticFlag); })));
  EXPECT_FALSE(informs(changed([](auto& row) { row.comparison.differs_in = {"kv_cache"}; })));
}

TEST(MeasuredQuality, LeavesOutADivergenceFromTheLikeliestTokens) {
  Measurement row = scored(3, 0.3);
  row.comparison.divergence.edit().method = DivergenceMethod::top_k;
  const Advice advice = advice_from({row});
  EXPECT_FALSE(advice.divergence);
  EXPECT_EQ(advice.perplexity_delta_percent, 3);
  EXPECT_TRUE(advice.decision.allow_quant());
}

TEST(MeasuredQuality, TakesABareWidthOnlyFromTheSameEngine) {
  Measurement row = scored(31, 0.3);
  row.conditions.precision = "INT8";
  Question question = asked();
  question.precision = kInt8;
  question.engine = kTransformers;
  row.conditions.engine = "vllm";
  EXPECT_FALSE(informs(row, question));
  row.conditions.engine = "transformers";
  EXPECT_TRUE(informs(row, question));
}

TEST(MeasuredQuality, IsTheWorstOfTheUsersOwnAndSaysThatTheyDiffer) {
  Measurement published = scored(40, 0.5);
  published.source = {.origin = Origin::published};
  const Advice advice = advice_from({scored(5, 0.02), published, scored(2, 0.06)});
  EXPECT_EQ(advice.perplexity_delta_percent, 5);
  EXPECT_EQ(advice.divergence.value().kl_divergence, 0.06);
  EXPECT_EQ(
      std::ranges::count_if(advice.notes,
                            [](auto& note) { return note.text.starts_with("Your results give"); }),
      2);
  EXPECT_EQ(advice_from({published}).divergence.value().kl_divergence, 0.5);
}

TEST(MeasuredQuality, LocksOnLostAccuracyAnywhereAndOnLongerAnswersOnThatCard) {
  Measurement row = scored(3, 0.03);
  row.answers.edit() = {.n = 200, .accuracy_change = -8, .accuracy_interval = Interval{-12, -4}};
  EXPECT_FALSE(advice_from({row}).decision.allow_quant());

  row.conditions.window = "answers";
  row.answers.edit() = {.n = 200, .delta_percent = 14, .confidence_interval = Interval{6, 23}};
  EXPECT_TRUE(advice_from({row}).decision.allow_quant());
  row.conditions.gpu_model = "NVIDIA GeForce RTX 4090";
  EXPECT_EQ(advice_from({row}).decision.lock,
            "on your own prompts it showed no clear saving per answer (+14.0%)");
}

TEST(MeasuredQuality, WhatFailedAgainstAQuantizedBaselineFailsAgainstItAgain) {
  Question question = asked();
  question.baseline = Precision("Q8_0");
  const auto lock_after = [&](double perplexity_percent, double kl_divergence, double points = 0) {
    Measurement row = scored(perplexity_percent, kl_divergence);
    row.comparison.baseline = "Q8_0";
    row.answers.edit() = {.n = 200, .accuracy_interval = Interval{points - 4, points + 4}};
    return advice_from({row}, question).decision.lock.value_or("");
  };
  EXPECT_EQ(lock_after(3, 0.3), "");
  EXPECT_EQ(lock_after(40, 0.03),
            "it loses too much quality: perplexity rises 40.0%, over the default limit of 15%");
  EXPECT_EQ(lock_after(3, 0.03, -10),
            "it loses too much quality: it is at least 6.0 points less accurate");
}

TEST(MeasuredQuality, TokensOfOwnPromptsDecideNothing) {
  Measurement row = scored(3, 0.03);
  row.conditions.gpu_model = "NVIDIA GeForce RTX 4090";
  row.joules_per_token = Joules(1);
  row.comparison.delta_percent = -20;
  row.comparison.confidence_interval = Interval{-21, -19};
  const auto change_after = [](const Measurement& each) {
    return advice_from({each}).delta_percent;
  };
  ASSERT_NE(change_after(row), advice_from({}).delta_percent);
  ASSERT_TRUE(decide(row).allow_quant());
  Measurement one_run = row;
  one_run.conditions.window = "answers";
  row.answers.edit().joules_per_answer = Joules(400);
  for (const Measurement& of_prompts : {one_run, row}) {
    EXPECT_EQ(change_after(of_prompts), advice_from({}).delta_percent);
    EXPECT_FALSE(decide(of_prompts).allow_quant());
  }
}

TEST(MeasuredQuality, OfAShortTextNeitherOpensNorLocks) {
  Measurement brief = scored(23, 0.01);
  brief.comparison.divergence.edit().tokens = 59;
  const Advice advice = advice_from({scored(7, 0.05), brief});
  EXPECT_EQ(advice.perplexity_delta_percent, 7);
  EXPECT_TRUE(advice.decision.allow_quant());
  Question limited = asked();
  limited.max_kl_divergence = 0.1;
  EXPECT_FALSE(advice_from({brief}, limited).decision.allow_quant());
}

TEST(MeasuredQuality, LongerAnswersOnAnyCardLockWhereTheyOutweighTheSaving) {
  Measurement row = scored(3, 0.03);
  row.answers.edit() = {.n = 20, .tokens_delta_percent = 5};
  EXPECT_TRUE(advice_from({row}).decision.allow_quant());
  row.answers.edit().tokens_delta_percent = 300;
  EXPECT_EQ(
      advice_from({row}).decision.lock,
      "on your own prompts it wrote 300% more tokens, which may outweigh what each one saves");
}

TEST(MeasuredQuality, ThatRulesAFormatOutIsSaidThoughItsEnergyIsUncertain) {
  const auto uncertain = [](const Measurement& row) {
    Advice advice = advice_from({row});
    advice.confidence_interval = Interval{-30, 10};
    conclude(advice);
    return advice;
  };
  EXPECT_TRUE(next_step(uncertain(scored(3, 0.03))));
  const Advice lossy = uncertain(scored(3, 0.3));
  EXPECT_FALSE(next_step(lossy));
  EXPECT_TRUE(lossy.decision.lock.value().starts_with("it loses too much quality"));
  EXPECT_NE(advice_sentence(lossy).find("But it loses too much quality"), std::string::npos);
}

}  // namespace measured_quality
}  // namespace ecocompute
