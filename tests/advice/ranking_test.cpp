// The pick of a ranking, the lists that lead to several rankings, and how they are said.
#include "advice/ranking.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "advice/optimizer.hpp"
#include "advice/question_list.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "render/text/advice.hpp"
#include "render/text/ranking.hpp"
#include "support/questions.hpp"

namespace ecocompute {
namespace ranking_test {

using Names = std::vector<std::string>;

const Advisor& published() { return built::bundled_advisor(); }

Question on(const char* card, const char* name, const Engine& engine = kLlamaCpp) {
  return built::ask(card, name, {}, engine);
}

const Advice& entry(const Ranking& ranking, const Precision& precision) {
  const auto is_it = [&](const Advice& each) { return each.question.precision == precision; };
  return ranking.at(std::ranges::find_if(ranking, is_it) - ranking.begin());
}

double joules(const Advice& advice) { return advice.quantized.joules_per_token.value().value(); }

double typical_rise(const Advice& advice) {
  return advice.typical_quality_loss ? advice.typical_quality_loss->perplexity_percent : 0;
}

void expect_rule_holds(const Ranking& ranking) {
  const Advice& pick = ranking.at(0);
  EXPECT_EQ(std::ranges::count(ranking, true, &Advice::pick), 1);
  ASSERT_TRUE(pick.pick && pick.runs());
  EXPECT_FALSE(pick.decision.quality_fault);
  std::vector<const Advice*> rivals;
  const EngineGroup of_its_engine = groups_by_engine(ranking).front();
  for (const Advice& each : of_its_engine) {
    EXPECT_GE(each.decision.obstacle, pick.decision.obstacle);
    if (each.decision.obstacle == pick.decision.obstacle) rivals.push_back(&each);
  }
  const double least =
      joules(**std::ranges::min_element(rivals, {}, [](auto* each) { return joules(*each); }));
  EXPECT_LE(joules(pick), 1.1001 * least);
  for (const Advice* rival : rivals) {
    if (joules(*rival) > 1.1 * least || rival->perplexity_delta_percent) continue;
    EXPECT_GE(typical_rise(*rival), typical_rise(pick)) << rival->question.precision.name;
  }
}

TEST(Ranking, LetsNoFourBitTypeLeadByMoreThanItsBytes) {
  for (const char* card : {"3060", "3090", "M4 Max"}) {
    const Ranking ranking = published().rank(on(card, "Qwen3-14B"));
    const Advice& usual = entry(ranking, "Q4_K_M");
    EXPECT_TRUE(usual.pick) << card;
    for (const char* format : {"Q4_0", "IQ4_XS"}) {
      const Advice& other = entry(ranking, format);
      EXPECT_LT(joules(usual) / joules(other), *usual.memory.weights_gb / *other.memory.weights_gb)
          << card << " " << format;
    }
  }
}

TEST(Ranking, HasOnePickWhichLosesLeastWithinATenthOfTheLeastEnergy) {
  for (const char* card : {"3060", "3090", "H100", "M4 Max"}) {
    for (const char* model : {"Qwen3-4B", "Qwen3-14B", "Qwen3-30B-A3B", "Llama-3.3-70B"}) {
      SCOPED_TRACE(std::string(card) + " " + model);
      expect_rule_holds(published().rank(on(card, model, Engine())));
    }
  }
}

TEST(Ranking, HasEachEnginesBaselineAsAnEntryThatIsNeverOffloaded) {
  const Ranking ranking = published().rank(on("3060", "Qwen3-14B", Engine()));
  for (const Advice& each : ranking) {
    const auto is_its_baseline = [&](const Advice& other) {
      return other.is_baseline() && other.question.engine == each.question.engine;
    };
    EXPECT_EQ(std::ranges::count_if(ranking, is_its_baseline), 1);
    if (each.is_baseline()) {
      EXPECT_FALSE(each.runs() || each.delta_percent || each.memory.offloaded_gb > 0);
    }
  }
}

TEST(Ranking, NeverQuantizesAModelAgainThatWasPublishedInMxfp4) {
  const Advice pick = published().rank(on("H100", "gpt-oss-120b", kVllm)).at(0);
  EXPECT_TRUE(pick.pick && pick.question.precision == kMxfp4);
  EXPECT_FALSE(pick.next_better);
}

TEST(Ranking, PicksTheBaselineWhereNothingSavesATenth) {
  const Ranking ranking = published().rank(on("5090", "Qwen2.5-0.5B", kTransformers));
  EXPECT_TRUE(ranking[0].pick && ranking[0].is_baseline());
  EXPECT_TRUE(rankings_verdict({ranking}).starts_with("Keep FP16 with transformers. "));
}

TEST(Ranking, LetsNoFormatGainByBeingUnmeasured) {
  Ranking ranking = published().rank(on("5090", "7B", kTransformers), {"NF4", "FP4"});
  ASSERT_TRUE(ranking[0].pick && ranking[0].question.precision == kNf4);
  ASSERT_EQ(entry(ranking, "FP4").basis, Basis::predicted);
  ASSERT_LT(entry(ranking, "FP4").delta_percent, -kNearlyLeastPercent);
  ranking[0].pick = false;
  ranking[0].objection = "it was measured to cost more";
  choose_pick(ranking);
  EXPECT_EQ(ranking_verdict(ranking),
            "Keep FP16 with transformers. NF4 may save energy, but it was measured to cost more.");
}

TEST(Ranking, AQuantizedBaselineIsACandidateLikeAnyOther) {
  Question question = on("3090", "Qwen3-14B");
  question.baseline = "Q4_K_M";
  const Ranking ranking = published().rank(question, {"Q8_0"});
  ASSERT_EQ(ranking.size(), 2U);
  EXPECT_TRUE(ranking[0].pick && ranking[0].is_baseline());
  EXPECT_EQ(ranking[0].next_better.value().precision.name, "Q8_0");
  EXPECT_NEAR(ranking[0].next_better->energy_percent.value(), ranking[1].delta_percent.value(),
              0.1);
}

TEST(Ranking, JudgesTheUsersLimitByTypicalLossWhileTheGateStaysLocked) {
  Question question = on("4090", "Qwen3-14B");
  const double usual = typical_rise(published().rank(question).at(0));
  question.max_perplexity_increase = usual / 2;
  const Advice strict = published().rank(question).at(0);
  EXPECT_TRUE(strict.pick);
  EXPECT_LE(typical_rise(strict), usual / 2);
  EXPECT_FALSE(strict.decision.allow_quant());

  question.max_perplexity_increase.reset();
  question.max_kl_divergence = 0.01;
  EXPECT_LE(published().rank(question).at(0).typical_quality_loss.value().kl_divergence, 0.01);
}

TEST(Ranking, TakesWhatRunsOffloadedOnlyIfNothingFits) {
  Question question = on("3090", "Llama-3.3-70B");
  const Advice offloaded = published().rank(question).at(0);
  EXPECT_TRUE(offloaded.pick && offloaded.memory.offloaded_gb > 0);
  EXPECT_FALSE(offloaded.decision.allow_quant());
  question.offloads = false;
  const Ranking none = published().rank(question);
  EXPECT_EQ(std::ranges::count(none, true, &Advice::pick), 0);
  EXPECT_TRUE(rankings_verdict({none}).starts_with("No format can be recommended: Q3_K_M needs"));
}

/// The user's own comparison of one format of Qwen3-14B on an RTX 3060.
Measurement own_result(const char* precision, const char* model = "Qwen3-14B") {
  return {.conditions = {.gpu_model = "RTX 3060",
                         .gpu_arch = "ampere",
                         .engine = kLlamaCpp.name,
                         .stack_id = "mine",
                         .model = model,
                         .params_b = 14,
                         .precision = precision},
          .n = 4,
          .joules_per_token = Joules(5),
          .tokens_per_s = 30,
          .comparison = {.baseline = "FP16",
                         .delta_percent = -55,
                         .confidence_interval = Interval{-56, -54},
                         .baseline_tokens_per_s = 13},
          .source = {.origin = Origin::measured}};
}

TEST(Ranking, PicksNothingCruderThanWhatWasMeasuredToLoseTooMuch) {
  Measurement row = own_result("Q4_K_M");
  row.comparison.perplexity_delta_percent = 22;
  const Ranking ranking = Advisor::from(with_bundled({row})).rank(on("4090", "Qwen3-14B"));
  EXPECT_TRUE(ranking[0].pick);
  EXPECT_LT(typical_rise(ranking[0]), typical_rise(entry(ranking, "Q4_K_M")));
  EXPECT_EQ(entry(ranking, "Q4_0").decision.quality_fault,
            "even Q4_K_M loses too much of this model's quality");
  EXPECT_TRUE(entry(ranking, "Q4_0").decision.allow_quant());
}

std::string picked_engine(const Question& question, const Advisor& advisor = published()) {
  const Advice pick = advisor.rank(question).at(0);
  return pick.pick ? pick.question.engine.name : "";
}

TEST(LikeliestEngine, FollowsTheCardAndTheLoad) {
  for (const char* card : {"3090", "RX 7900 XTX", "M4 Max", "Arc B580", "P40", "V100", "GB10"})
    EXPECT_EQ(picked_engine(on(card, "Qwen3-8B", Engine())), "llama.cpp") << card;
  for (const char* card : {"H100", "L4", "A100", "MI300X"})
    EXPECT_EQ(picked_engine(on(card, "Qwen3-8B", Engine())), "vllm") << card;
  for (const auto& [card, engine] : {std::pair{"4090", "vllm"}, {"M4 Max", "llama.cpp"}}) {
    Question question = on(card, "Qwen3-8B", Engine());
    question.batch_size = 8;
    EXPECT_EQ(picked_engine(question), engine);
    question.batch_size = 1;
    question.rate = 0.05;
    EXPECT_EQ(picked_engine(question), engine);
  }
}

TEST(LikeliestEngine, FollowsWhatTheQuestionImplies) {
  EXPECT_EQ(picked_engine(on("H100", "qwen3:8b", Engine())), "ollama");
  Question question = on("H100", "Qwen2-7B", Engine());
  for (const auto& [stack, engine] : {std::pair{"bitsandbytes=0.50.2", "transformers"},
                                      {"llamacpp-b10643", "llama.cpp"},
                                      {"unresolved-rtx5090-2026-01-15", "transformers"},
                                      {"transformers=4.57.6,sglang=0.5.10", "sglang"}}) {
    question.stack = stack;
    EXPECT_EQ(picked_engine(question), engine) << stack;
  }
}

TEST(LikeliestEngine, IsTheOneThatTheUserMeasuredOnThatCardUnderSuchALoad) {
  Measurement row = own_result("Q4_K_M");
  row.conditions.engine = kOllama.name;
  const Advisor advisor = Advisor::from(with_bundled({row}));
  Question question = on("3060", "Qwen3-4B", Engine());
  EXPECT_EQ(picked_engine(question, advisor), "ollama");
  EXPECT_EQ(picked_engine(on("3090", "Qwen3-4B", Engine()), advisor), "llama.cpp");
  question.rate = 0.5;
  EXPECT_EQ(picked_engine(question, advisor), "vllm");
}

TEST(LikeliestEngine, GivesWayOnlyIfItHasNoPickAndSaysSo) {
  const Advice pick = published().rank(on("L4", "Llama-3.3-70B", Engine())).at(0);
  EXPECT_TRUE(pick.pick && pick.memory.offloaded_gb > 0);
  EXPECT_EQ(pick.notes.back().brief,
            "This is for llama.cpp, because no usable format fits in vLLM.");
}

TEST(LikeliestEngine, LeavesNamedFormatsToCompeteUnlessTheirNameWasLoose) {
  const Question question = on("3090", "Qwen3-14B", Engine());
  const std::vector<Precision> formats{"Q4_K_M", kAwq};
  EXPECT_EQ(published().rank(question, formats).at(0).question.precision, kAwq);
  EXPECT_EQ(
      published().rank(question, formats, {.precisions_are_loose = true}).at(0).question.engine,
      kLlamaCpp);
}

TEST(LikeliestEngine, HasThePickThatItHasWhenAskedAloneAndThatOptimizeGives) {
  for (const char* card : {"3060", "4090", "L4", "H100"}) {
    for (const char* model : {"Qwen3-8B", "Qwen3-32B", "Qwen3-30B-A3B"}) {
      SCOPED_TRACE(std::string(card) + " " + model);
      const Question open = on(card, model, Engine());
      const Ranking whole = published().rank(open);
      const Question& pick = whole.at(0).question;
      const std::string verdict = ranking_verdict(whole);
      EXPECT_EQ(ranking_verdict(published().rank(on(card, model, pick.engine))), verdict);
      EXPECT_EQ(ranking_text(published().rank(open, {}, {.ranks_every_engine = false})),
                ranking_text(whole));
      if (!has_pick_that_fits(whole)) continue;
      const Optimization found = optimize({.question = open, .batches = {1}}, published());
      EXPECT_EQ(found.search.question.engine, pick.engine);
      EXPECT_EQ(found.candidates.at(0).precision, pick.precision.name);
    }
  }
}

TEST(Gate, AsksNoMoreRoomForWhatTheUserRanUnlessAContextIsNamed) {
  Question question = on("3060", "Qwen3-14B");
  question.precision = "Q5_K_M";
  // So little memory is left that the workload fits, and the usual context does not.
  const Memory memory = question.memory_at(question.precision);
  question.card.memory_gb =
      (memory.needs_gb() - (memory.cache_gb / 2)) / capacity_gb(question.card).value() * 12;
  EXPECT_FALSE(published().advise(question).decision.allow_quant());
  const Advisor advisor = Advisor::from(with_bundled({own_result("Q5_K_M")}));
  const Advice measured = advisor.advise(question);
  EXPECT_EQ(measured.memory.fits, false);
  EXPECT_EQ(measured.decision.lock, std::nullopt);
  question.context_length = 8192;
  EXPECT_FALSE(advisor.advise(question).decision.allow_quant());
}

TEST(Gate, IsLockedByAGuessUnlessTheSizeWasGivenOrTheUserMeasuredIt) {
  Question question = on("3060", "widget-14b");
  question.precision = "Q4_0";
  EXPECT_EQ(published().advise(question).decision.lock, "the model's shape is only a guess");
  EXPECT_TRUE(published().rank(question).at(0).pick);
  const auto opens_with = [&](const Measurement& row) {
    return Advisor::from(with_bundled({row})).advise(question).decision.allow_quant();
  };
  EXPECT_TRUE(opens_with(own_result("Q4_0", "widget-14b")));
  EXPECT_FALSE(opens_with(own_result("Q4_0", "gadget-14b")));
  question.size_was_given = true;
  EXPECT_TRUE(published().advise(question).decision.allow_quant());
}

TEST(Ranking, NamesALowerPowerLimitOnlyWhereItCanBeSetAndSavesMore) {
  Question question = on("4090", "Qwen3-14B");
  const Advice pick = published().rank(question).at(0);
  const LowerPowerLimit limit = pick.lower_power_limit.value();
  question.precision = pick.question.precision;
  question.power_limit_w = limit.watts;
  EXPECT_NEAR(energy_against(published().advise(question), pick).value(), limit.energy_percent,
              0.5);
  EXPECT_LT(limit.energy_percent, 0);
  EXPECT_FALSE(published().rank(question).at(0).lower_power_limit);
  for (const char* card : {"M4 Max", "RTX 4090 Laptop"})
    EXPECT_FALSE(published().rank(on(card, "Qwen3-8B")).at(0).lower_power_limit) << card;
}

TEST(AdviceText, GivesNoFigureForOrAgainstWhatCannotRun) {
  Question question = on("3060", "Qwen3-14B");
  question.precision = "Q4_K_M";
  const Advice fitting = published().advise(question);
  const std::string text =
      advice_text(fitting, pick_in_place_of_baseline(fitting, published()), {.columns = 1000});
  EXPECT_TRUE(fitting.delta_percent);
  EXPECT_FALSE(contains(text, "against FP16") || contains(text, "vs FP16") ||
               contains(text, "saves"))
      << text;
  EXPECT_TRUE(contains(text, "best choice")) << text;

  question.offloads = false;
  question.context_length = 32768;
  const std::string unfit = advice_text(published().advise(question), {}, {.columns = 1000});
  EXPECT_FALSE(contains(unfit, "tok/s") || contains(unfit, " J")) << unfit;
  EXPECT_TRUE(contains(unfit, "5.4 of KV cache")) << unfit;
}

TEST(AdviceText, CallsAChangeUnknownWhereItsIntervalSaysNothing) {
  Question question = on("4090", "Qwen3-8B", Engine());
  question.precision = kFp8;
  EXPECT_EQ(published().advise(question).question.engine.name, kVllm.name);
  question.precision = kFp8WeightOnly;
  const std::string sentence = advice_sentence(published().advise(question));
  EXPECT_TRUE(contains(sentence, "is unknown") && !contains(sentence, "%")) << sentence;
}

Names models_in(QuestionListRequest request) {
  request.gpus = {"4090"};
  Names names;
  for (const Question& question : questions_from(request, published()).questions)
    names.push_back(question.model.name.empty() ? std::to_string(int(question.params_b))
                                                : question.model.name);
  return names;
}

TEST(QuestionList, SplitsAtCommasThatAreNoPartOfAName) {
  EXPECT_EQ(split_card_names({"3090, 4090", "2x H100", "3090"}, published()),
            (Names{"3090", "4090", "2x H100"}));
  EXPECT_EQ(split_card_names({"RTX 4090 (node3, slot 2),T4"}, published()),
            (Names{"RTX 4090 (node3, slot 2)", "T4"}));
  EXPECT_EQ(split_card_names({"RTX 3060, 12GB"}, published()), Names{"RTX 3060, 12GB"});
  EXPECT_EQ(split_card_names({"Acme, Inc. X1"}, published(), true), Names{"Acme, Inc. X1"});
  EXPECT_EQ(models_in({.models = {"qwen3:8b,14B", "32"}}), (Names{"qwen3:8b", "14", "32"}));
  EXPECT_EQ(models_in({.models = {"mine, tuned"}, .shared = {.params_b = 7}}),
            Names{"mine, tuned"});
  EXPECT_EQ(models_in({}), (Names{"3", "8", "14", "32", "70"}));
}

TEST(QuestionList, RefusesWhatIsAmbiguousOrTooLong) {
  for (const char* typed :
       {"1,5B", "0,5", "0,35b", ",", "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17"})
    EXPECT_THROW(models_in({.models = {typed}}), Error) << typed;
  EXPECT_THROW(models_in({.models = {"7B,13B"}, .shared = {.params_b = 7}}), Error);
  EXPECT_THROW(models_in({.models = {"8B"}, .precisions = {"Q4_0,Q4KZ"}}), Error);
  EXPECT_THROW(
      models_in({.models = {"8B"}, .precisions = {"FP8,AWQQ"}, .shared = {.engine = "vllm"}}),
      Error);
}

}  // namespace ranking_test
}  // namespace ecocompute
