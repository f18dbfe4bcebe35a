// No prediction breaks physics. The questions are random, but seeded.
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>

#include "advice/advisor.hpp"
#include "advice/physics/setup.hpp"
#include "catalog/fits.hpp"
#include "support/questions.hpp"

namespace ecocompute {
namespace physics_test {

using built::ask;

Advice answer(const Question& question) { return built::bundled_advisor().estimate(question); }

/// The answer to the question once `change` has been made to it.
Advice answer_with(Question question, auto change) {
  change(question);
  return answer(question);
}

double speed(const Advice& advice) { return advice.quantized.tokens_per_s.value(); }
double joules(const Advice& advice) { return advice.quantized.joules_per_token.value().value(); }

/// Calls `check` for questions that physics answers, about what runs.
void for_random_questions(unsigned seed, int rounds, auto check) {
  std::mt19937 random(seed);
  const auto among = [&](const auto& choices) { return choices[random() % choices.size()]; };
  int checked = 0;
  for (int round = 0; round < rounds; ++round) {
    const Engine engine = among(std::array{kLlamaCpp, kLlamaCpp, kOllama, kVllm});
    const char* card =
        engine == kVllm
            ? among(std::array{"L4", "3090", "5090", "A100", "RX 7900 XTX"})
            : among(std::array{"3060", "3090", "5090", "M4 Max", "Strix Halo", "Arc B580", "P40"});
    const char* model = among(std::array{"1B", "8B", "14B", "Qwen3-32B", "Qwen3-30B-A3B",
                                         "Qwen3.5-9B", "gemma-3-12b", "DeepSeek-V2-Lite"});
    Question question = ask(card, model, among(engine.usual_precisions()), engine);
    question.batch_size = among(std::array{1, 1, 4, 64});
    question.prompt_tokens = among(std::array{1, 32, 700, 8000});
    question.tokens = among(std::array{1, 256, 256, 2000});
    question.cache_type = among(std::array{CacheType::f16, CacheType::f16,
                                           engine == kVllm ? CacheType::fp8 : CacheType::q4_0});
    if (question.card.power_limit_is_settable) {
      question.cards = among(std::array{1, 1, 2});
      if (random() % 2 == 0)
        question.power_limit_w = among(std::array{0.3, 0.6, 0.8}) * *question.card.rated_watts;
    }
    const Advice advice = answer(question);
    if (advice.basis != Basis::predicted || !advice.memory.runs()) continue;
    SCOPED_TRACE(testing::Message() << round << ": " << model << " at " << question.precision.name
                                    << " in " << engine.name << " on " << card);
    check(question, advice);
    ++checked;
  }
  EXPECT_GT(checked, rounds / 2);
}

TEST(Physics, StaysWithinThePowerLimitAndTheBandwidth) {
  for_random_questions(1, 300, [](const Question& question, const Advice& advice) {
    const Card& card = question.card;
    const double limit_w = question.cards * question.power_limit_w.value_or(*card.rated_watts);
    EXPECT_LE(advice.quantized.watts(), limit_w * 1.0001);
    const Model& model = advice.question.model;
    const WeightParts parts(model, advice.question.precision);
    const double read_gb =
        parts.dense_gb + parts.embedding_gb + (parts.experts_gb * model.expert_share);
    const int ways = question.engine == kVllm ? question.cards : 1;
    EXPECT_LE(*advice.decode_tokens_per_s * read_gb, ways * *card.bandwidth_gb_s * 1.0001);
    EXPECT_LE(advice.tokens_per_s_interval->low, speed(advice) * 1.0001);
    EXPECT_GE(advice.tokens_per_s_interval->high * 1.0001, speed(advice));
    EXPECT_LE(advice.joules_per_token_interval->low, joules(advice) * 1.0001);
    EXPECT_GE(advice.joules_per_token_interval->high * 1.0001, joules(advice));
  });
}

void expect_phases_add_up(const Question& question, const Advice& advice) {
  const double whole_s = question.batch_size * question.tokens / speed(advice);
  const double first_s = advice.ttft_ms.value() / 1000;
  EXPECT_NEAR(first_s + ((question.tokens - 1) / advice.decode_tokens_per_s.value()), whole_s,
              1e-6 * whole_s);
  EXPECT_GE(first_s * 1.0001, question.prompt_tokens / advice.prompt_tokens_per_s.value());
}

TEST(Physics, TheWaitAndTheDecodingAddUpToTheThroughput) {
  for_random_questions(2, 150, expect_phases_add_up);
  for (const Question& question :
       {ask("T4", "3B", kNf4, kTransformers), ask("T4", "3B", kFp16, kTransformers),
        ask("4090", "Llama-3.1-8B", "Q4_0")}) {
    const Advice advice = answer(question);
    EXPECT_EQ(advice.basis, Basis::measured) << question.precision.name;
    expect_phases_add_up(question, advice);
  }
}

TEST(Physics, MoreWorkOrLessPowerIsNeverQuicker) {
  for_random_questions(3, 150, [](const Question& question, const Advice& advice) {
    const Advice longer = answer_with(question, [](Question& q) { q.prompt_tokens *= 3; });
    if (longer.memory.runs()) {
      EXPECT_LE(speed(longer), speed(advice) * 1.001);
      EXPECT_GE(joules(longer), joules(advice) * 0.999);
      EXPECT_GE(longer.ttft_ms, *advice.ttft_ms * 0.999);
    }
    const Advice larger = answer_with(question, [](Question& q) { q.params_b *= 1.3; });
    if (question.model.name.empty() && larger.memory.runs()) {
      EXPECT_LT(speed(larger), speed(advice));
      EXPECT_GT(joules(larger), joules(advice));
    }
    if (!question.power_limit_w) return;
    const Advice lower = answer_with(question, [](Question& q) { *q.power_limit_w *= 0.85; });
    EXPECT_LE(speed(lower), speed(advice) * 1.001);
    EXPECT_LE(lower.quantized.watts(), *advice.quantized.watts() * 1.001);
  });
}

TEST(PowerLimit, SlowsDecodingALittleAndReadingMoreUntilItBites) {
  for (const char* card : {"3090", "4090", "5090", "RTX A6000"}) {
    SCOPED_TRACE(card);
    Question question = ask(card, "Qwen3-14B", "Q4_K_M");
    question.prompt_tokens = 1000;
    const auto at_share = [&](double share) {
      return answer_with(question,
                         [&](Question& q) { q.power_limit_w = share * *q.card.rated_watts; });
    };
    const Advice free = at_share(1), mild = at_share(0.8), harsh = at_share(0.18);
    const double decoding = *mild.decode_tokens_per_s / *free.decode_tokens_per_s;
    EXPECT_GT(decoding, 0.85);
    EXPECT_LT(*mild.prompt_tokens_per_s / *free.prompt_tokens_per_s, decoding);
    EXPECT_LT(joules(mild), joules(free));
    EXPECT_LT(speed(harsh), 0.6 * speed(free));
    EXPECT_GT(joules(harsh), joules(mild));
  }
}

TEST(Offload, ADenseModelRunsAtThePaceOfTheHostsMemory) {
  const Question question = ask("3090", "Llama-3.3-70B", "Q4_K_M");
  const Advice advice = answer(question);
  const double host_gb_s = *advice.decode_tokens_per_s * advice.memory.offloaded_gb;
  EXPECT_GT(host_gb_s, 0.5 * question.host_memory.gb_s);
  EXPECT_LT(host_gb_s, question.host_memory.gb_s);
  EXPECT_LT(advice.quantized.watts(), 0.5 * *question.card.rated_watts);
  EXPECT_EQ(advice.limited_by, "host");
  const Advice wider = answer_with(question, [](Question& q) { q.host_memory.gb_s *= 2; });
  EXPECT_NEAR(*wider.decode_tokens_per_s / *advice.decode_tokens_per_s, 1.9, 0.1);
  // FP16 is modelled as if it fitted, at the card's own bandwidth.
  EXPECT_GT(advice.baseline.tokens_per_s, 5);
}

TEST(Offload, ExpertsCostLittleToDecodeAndMuchToReadAPrompt) {
  Question question = ask("3060", "Qwen3-30B-A3B", "Q4_K_M");
  question.prompt_tokens = 2000;
  const Advice offloaded = answer(question);
  const Advice whole = answer_with(question, [](Question& q) { q.card.memory_gb = 32; });
  const double decoding = *offloaded.decode_tokens_per_s / *whole.decode_tokens_per_s;
  EXPECT_GT(decoding, 0.4);
  EXPECT_LT(decoding, 0.8);
  EXPECT_LT(*offloaded.prompt_tokens_per_s / *whole.prompt_tokens_per_s, decoding);
}

TEST(LongContext, SlowsAHybridLessAndANarrowCacheLessStill) {
  const auto kept = [](const char* model, CacheType type) {
    Question question = ask("5090", model, "Q4_K_M");
    question.cache_type = type;
    const Advice longer = answer_with(question, [](Question& q) { q.prompt_tokens = 32000; });
    return *longer.decode_tokens_per_s / *answer(question).decode_tokens_per_s;
  };
  EXPECT_LT(kept("Qwen3-8B", CacheType::f16), 0.65);
  EXPECT_GT(kept("Qwen3.5-9B", CacheType::f16), 0.8);
  EXPECT_GT(kept("Qwen3-8B", CacheType::q8_0), kept("Qwen3-8B", CacheType::f16));
}

TEST(Arrivals, MakeEachRequestWaitLonger) {
  for (const Engine& engine : {kVllm, kOllama}) {
    Question question = ask("4090", "Llama-3.1-8B", engine == kVllm ? kAwq : "Q4_K_M", engine);
    question.prompt_tokens = 1000;
    const Advice alone = answer(question);
    question.rate = 1000;
    const double most = speed(answer(question)) / question.tokens;
    question.rate = most / 1000;
    Advice before = answer(question);
    EXPECT_NEAR(*before.ttft_ms / *alone.ttft_ms, 1, 0.15);
    for (const double load : {0.3, 0.6, 0.9}) {
      question.rate = load * most;
      const Advice busier = answer(question);
      EXPECT_GT(busier.ttft_ms, before.ttft_ms);
      EXPECT_LE(busier.decode_tokens_per_s, *before.decode_tokens_per_s * 1.0001);
      before = busier;
    }
  }
}

TEST(BareDevice, GetsSpeedsFromItsBandwidthAndNoJoules) {
  Question question = ask("", "Llama-3.1-8B", "Q4_K_M");
  question.card = {.name = "Acme", .id = "acme", .memory_gb = 24};
  for (const Precision& precision : {Precision("Q4_K_M"), kFp16}) {
    question.precision = precision;
    for (const double gb_s : {50, 400, 2000}) {
      question.card.bandwidth_gb_s = gb_s;
      const Advice advice = answer(question);
      const double reached = *advice.decode_tokens_per_s * *advice.memory.weights_gb / gb_s;
      EXPECT_GT(reached, 0.4);
      EXPECT_LT(reached, 1);
      EXPECT_FALSE(advice.quantized.joules_per_token || advice.joules_per_token_interval);
      EXPECT_EQ(advice.delta_percent.value_or(0) < -30, precision != kFp16);
    }
  }
}

TEST(Transformers, FormatsThatWereNotMeasuredShareTheBaselineOf16Bits) {
  int shared = 0;
  for (const char* card : {"T4", "5090", "4090", "A800"}) {
    for (const char* size : {"1.5B", "2B", "3B", "5B", "7B", "12B"}) {
      const Figures wide = answer(ask(card, size, kFp16, kTransformers)).quantized;
      for (const Precision& precision : {kNf4, kInt8, kFp8WeightOnly}) {
        SCOPED_TRACE(testing::Message() << card << " " << size << " " << precision.name);
        const Advice advice = answer(ask(card, size, precision, kTransformers));
        if (advice.basis == Basis::measured || advice.basis == Basis::none) continue;
        EXPECT_NEAR(*advice.baseline.joules_per_token / *wide.joules_per_token, 1, 1e-6);
        EXPECT_NEAR(*advice.baseline.tokens_per_s / *wide.tokens_per_s, 1, 1e-6);
        ++shared;
      }
    }
  }
  EXPECT_GT(shared, 40);
}

TEST(EngineAge, IsReadFromAnySpellingOfAStack) {
  EXPECT_EQ(physics::engine_age(kLlamaCpp, "llama.cpp=b5863"), 1);
  EXPECT_EQ(physics::engine_age(kLlamaCpp, "llamacpp-b6500"), 0.5);
  EXPECT_EQ(physics::engine_age(kLlamaCpp, "llamacpp-b10643"), 0);
  EXPECT_EQ(physics::engine_age(kLlamaCpp, "llamacpp-b12af09"), 0);
  EXPECT_EQ(physics::engine_age(kVllm, "vllm0.5.4"), 1);
  EXPECT_EQ(physics::engine_age(kVllm, "torch=2.9,vllm=0.11"), 0);
}

}  // namespace physics_test
}  // namespace ecocompute
