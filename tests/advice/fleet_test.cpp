// A modelled fleet keeps its limits, and agrees with advice about one of its replicas.
#include "advice/fleet.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <tuple>

#include "advice/footprint.hpp"
#include "model/decision.hpp"

namespace ecocompute {
namespace fleet_test {

const Advisor& advisor() {
  static const Advisor bundled = Advisor::from(with_bundled());
  return bundled;
}

Question about(const char* card, const char* model_name, int prompt_tokens = 1000) {
  const Model model = model_named(model_name);
  return {.card = card_named(card, ""),
          .model = model,
          .params_b = model.params_b.value(),
          .prompt_tokens = prompt_tokens};
}

FleetSearch search_for(double demand, const Question& question, LatencyLimits limits = {}) {
  return {.options = {{question}}, .demand = {.requests_per_s = demand}, .limits = limits};
}

ModelledFleet best_of(const FleetSearch& search) { return plan_fleet(search, advisor()).fleets[0]; }

FleetSearch any_search(std::mt19937& random) {
  const auto among = [&]<typename Value>(std::initializer_list<Value> choices) {
    return *(choices.begin() + (random() % choices.size()));
  };
  const char* card = among({"H100", "A100", "L40S", "4090"});
  const char* model = among({"Llama-3.1-8B", "Qwen3-32B", "Qwen3-30B-A3B", "Llama-3.3-70B"});
  Question question = about(card, model, among({32, 1000, 6000}));
  question.engine = among({kVllm, kVllm, kSglang, kLlamaCpp});
  question.context_length = among({std::optional<int>(), {}, {16384}});
  const double demand = among({0.05, 3.0, 40.0, 2000.0});
  return search_for(demand, question,
                    {among({std::optional<double>(), {500}, {5000}}),
                     among({std::optional<double>(), {30}, {100}}), among({90.0, 95.0, 99.0})});
}

void expect_agrees_with_advice(const ModelledFleet& best, const FleetSearch& search) {
  const Fleet& fleet = best.fleet;
  Question question = search.options[0].question;
  question.precision = fleet.precision;
  question.cards = fleet.cards;
  question.rate = fleet.rate_per_replica;
  question.batch_size = best.advice.question.batch_size;
  const Advice advice = advisor().advise(question);
  EXPECT_FALSE(advice.cannot_run || advice.saturated || advice.decision.quality_fault);
  if (best.slots == 1) return;
  EXPECT_NEAR(*fleet.watts / advice.quantized.watts().value(), 1, 1e-6);
  // Advice gives means, which lie under a high percentile unless rare long waits lift them.
  EXPECT_GT(*fleet.tpot_ms, 0.9 * 1000 / advice.decode_tokens_per_s.value());
  question.batch_size = static_cast<int>(std::ceil(*best.running));
  EXPECT_EQ(question.memory_at(question.precision).fits, true);
}

TEST(Fleet, KeepsItsLimitsAndAgreesWithAdviceOnOneReplica) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run asks the same questions.
  std::mt19937 random(23);
  int served = 0;
  constexpr int rounds = 40;
  for (int round = 0; round < rounds; ++round) {
    SCOPED_TRACE(round);
    const FleetSearch search = any_search(random);
    const FleetPlan plan = plan_fleet(search, advisor());
    const ModelledFleet& best = plan.fleets.front();
    const Fleet& fleet = best.fleet;
    EXPECT_EQ(plan.next_step.has_value(), !fleet.ruled_out);
    if (fleet.ruled_out) continue;
    ++served;
    EXPECT_LE(*fleet.ttft_ms, search.limits.max_ttft_ms.value_or(HUGE_VAL));
    EXPECT_LE(*fleet.tpot_ms, search.limits.max_tpot_ms.value_or(HUGE_VAL));
    EXPECT_LT((*fleet.replicas - 1) * *fleet.capacity, search.demand.requests_per_s);
    EXPECT_GE(best.replicas_if_slow.value_or(HUGE_VAL), *fleet.replicas);
    EXPECT_LE(*best.running, *best.slots);
    for (const ModelledFleet& other : plan.fleets) {
      if (other.fleet.ruled_out || other.advice.memory.fits == false) continue;
      EXPECT_LE(*fleet.per_year.kwh, as_ratio(kNearlyLeastPercent) * *other.fleet.per_year.kwh);
    }
    expect_agrees_with_advice(best, search);
  }
  EXPECT_GT(served, rounds / 2);
  EXPECT_LT(served, rounds);
}

TEST(Fleet, ATighterLimitOrALongerContextNeverTakesFewerReplicas) {
  FleetSearch search = search_for(50, about("H100", "Qwen3-32B"));
  search.precisions = {"FP8"};
  search.options[0].count_is_fixed = true;
  std::vector<double> replicas;
  for (const double limit : {1000, 60, 40, 30}) {
    search.limits.max_tpot_ms = limit;
    replicas.push_back(best_of(search).fleet.replicas.value());
  }
  search.options[0].question.context_length = 32768;
  replicas.push_back(best_of(search).fleet.replicas.value());
  EXPECT_TRUE(std::ranges::is_sorted(replicas));
  EXPECT_GT(replicas[3], replicas[0]);
  EXPECT_GT(replicas[4], replicas[3]);
}

TEST(Fleet, ItsShownLatencyCanBeGivenBackAsLimits) {
  FleetSearch search = search_for(20, about("H100", "Qwen3-32B"), {.max_tpot_ms = 50});
  const Fleet first = best_of(search).fleet;
  search.limits = {first.ttft_ms, first.tpot_ms};
  const Fleet again = best_of(search).fleet;
  EXPECT_EQ(std::tie(again.arm, again.replicas), std::tie(first.arm, first.replicas));
}

TEST(Fleet, AnIdleCardStillDrawsPowerAndThenQualityDecides) {
  const Fleet fleet = best_of(search_for(1e-4, about("H100", "Llama-3.1-8B"))).fleet;
  EXPECT_EQ(std::tie(fleet.precision, fleet.cards), std::tuple("FP16", 1));
  EXPECT_GT(*fleet.watts, 40);
  EXPECT_LT(*fleet.watts, 250);
}

TEST(Fleet, SeveralCardsGiveTheBestOfTheirOwnAnswers) {
  FleetSearch both = search_for(20, about("A100", "Qwen3-32B"));
  const FleetSearch other = search_for(20, about("H100", "Qwen3-32B"));
  const double least =
      std::min(*best_of(both).fleet.per_year.kwh, *best_of(other).fleet.per_year.kwh);
  both.options.push_back(other.options[0]);
  EXPECT_EQ(best_of(both).fleet.per_year.kwh, least);
}

TEST(DailyTotals, AreNeverMoreThanTheCardsDrawWithoutSayingHowManyItTakes) {
  for (const double rate : {0.5, 20.0, 5000.0}) {
    Question question = about("H100", "Qwen3-32B");
    question.precision = kFp8;
    question.cards = 8;
    question.rate = rate;
    question.usage = daily_usage(question, std::nullopt, 0.12, std::nullopt);
    const Advice advice = advisor().advise(question);
    const Footprint day = daily_footprint(advice).value();
    EXPECT_NEAR(day.kwh.quantized / (advice.quantized.watts().value() * 0.024), 1, 1e-6);
    EXPECT_EQ(day.replicas, 1);
    EXPECT_EQ(day.tokens < question.usage->tokens_per_day, advice.saturated);
  }
  Question question = about("4090", "Llama-3.1-8B", 32);
  question.precision = kQ4_0;
  question.usage = Usage{1e9};
  const Advice advice = advisor().advise(question);
  const double in_a_day = advice.quantized.tokens_per_s.value() * 86'400;
  EXPECT_NEAR(daily_footprint(advice)->replicas.value() * in_a_day / 1e9, 1, 0.06);
  EXPECT_TRUE(advice.notes.back().text.ends_with("replicas."));
}

}  // namespace fleet_test
}  // namespace ecocompute
