// `advise`, `gate` and `optimize` give one answer to whether a question fits.
#include <gtest/gtest.h>

#include <random>

#include "advice/advisor.hpp"
#include "advice/optimizer.hpp"
#include "support/questions.hpp"

namespace ecocompute {
namespace one_fit {

using built::ask;
using built::bundled_advisor;

/// The search that tries this question's precision and batch alone.
Optimization optimize_just(const Question& question) {
  Search search{.question = question,
                .precisions = {question.precision.name},
                .batches = {question.batch_size}};
  if (question.context_length) search.contexts = {*question.context_length};
  return optimize(search, bundled_advisor());
}

template <typename Value>
Value any_of(std::mt19937& random, const std::vector<Value>& choices) {
  return choices[random() % choices.size()];
}

Question any_question(std::mt19937& random) {
  const Engine engine = any_of<Engine>(random, {kLlamaCpp, kOllama, kTransformers, kVllm});
  std::vector<Precision> precisions = engine.usual_precisions();
  precisions.push_back(kFp16);
  const char* card = any_of<const char*>(random, {"3060", "3090", "4090"});
  const char* model =
      any_of<const char*>(random, {"7B", "7B", "Qwen3-32B", "Qwen3-30B-A3B", "gpt-oss:20b"});
  Question question = ask(card, model, any_of(random, precisions), engine);
  question.cards = any_of<int>(random, {1, 1, 2});
  if (question.model.name.empty()) {
    // The weights take 70% to 105% of the memory, so that the cache and the runtime decide.
    const double share = static_cast<double>(70 + (random() % 36)) / 100;
    question.params_b = share * capacity_gb(question.card, question.cards).value() * 8 /
                        question.precision.bits.value();
  }
  question.batch_size = any_of<int>(random, {1, 1, 4, 32});
  question.prompt_tokens = any_of<int>(random, {32, 32, 2000, 16000});
  question.context_length =
      any_of<std::optional<int>>(random, {std::nullopt, std::nullopt, 512, 8192});
  if (!question.context_length)
    question.rate = any_of<std::optional<double>>(random, {std::nullopt, std::nullopt, 0.01});
  return question;
}

TEST(OneFit, ModelsThatLeaveNoRoomForAContextFitNowhere) {
  for (const Question& question :
       {ask("3060", "gpt-oss:20b", kMxfp4, kOllama), ask("3090", "Qwen3-32B", "Q5_K_M", kLlamaCpp),
        ask("4090", "11.7B", kFp16, kTransformers)}) {
    SCOPED_TRACE(question.card.name);
    const Advice advice = bundled_advisor().advise(question);
    EXPECT_FALSE(weights_overflow(advice.memory.weights_gb, capacity_gb(question.card)));
    EXPECT_EQ(advice.memory.fits, false);
    EXPECT_FALSE(advice.decision.allow_quant());
    const Optimization optimization = optimize_just(question);
    EXPECT_EQ(optimization.candidates.size(), 1U);
    EXPECT_EQ(optimization.feasible_count, 0U);
  }
}

TEST(OneFit, AdviseGateAndOptimizeAgree) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run asks the same questions.
  std::mt19937 random(4096);
  int fitting = 0;
  int too_large = 0;
  for (int round = 0; round < 200; ++round) {
    SCOPED_TRACE(round);
    const Question question = any_question(random);
    const Advice advice = bundled_advisor().advise(question);
    const bool fit = advice.memory.fits.value();
    EXPECT_TRUE(fit || !advice.decision.allow_quant());
    const Optimization optimization = optimize_just(question);
    // It leaves out what cannot run or cannot keep up, and says nothing of that one's memory.
    if (optimization.candidates.empty()) continue;
    EXPECT_EQ(optimization.feasible_count == 1, fit && !question.precision.ruins_quality());
    ++(fit ? fitting : too_large);
  }
  EXPECT_GT(std::min(fitting, too_large), 20);
}

}  // namespace one_fit
}  // namespace ecocompute
