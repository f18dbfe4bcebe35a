// Two commands never disagree on one question. The questions and sessions are random, but seeded.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "advice/advisor.hpp"
#include "advice/optimizer.hpp"
#include "analysis/decision.hpp"
#include "analysis/demand.hpp"
#include "analysis/results.hpp"
#include "api/estimator.hpp"
#include "formats/import/imported_rows.hpp"
#include "formats/measurement_json.hpp"
#include "formats/result_json.hpp"
#include "formats/session_file.hpp"
#include "render/text/advice.hpp"
#include "render/text/ranking_list.hpp"
#include "render/text/session.hpp"
#include "support/questions.hpp"
#include "support/sessions.hpp"

namespace ecocompute {
namespace agreement_test {

class Chance {
 public:
  explicit Chance(unsigned seed) : random_(seed) {}

  template <typename Value>
  Value among(const std::vector<Value>& choices) {
    return choices[random_() % choices.size()];
  }

 private:
  std::mt19937 random_;
};

using built::bundled_advisor;

Question any_question(Chance& chance) {
  const Model model = model_named(chance.among<const char*>(
      {"Qwen/Qwen2.5-3B", "Qwen/Qwen2-7B", "Llama-3.1-8B", "Qwen3-32B", "Llama-3.3-70B"}));
  return {.card = card_named(chance.among<const char*>({"T4", "3090", "4090", "5090", "H100"}), ""),
          .model = model,
          .params_b = model.params_b.value(),
          .engine = chance.among<Engine>({kLlamaCpp, kOllama, kTransformers, kVllm}),
          .batch_size = chance.among<int>({1, 1, 8}),
          .max_perplexity_increase = chance.among<std::optional<double>>({{}, {}, {}, 13}),
          .host_watts = chance.among<std::optional<double>>({{}, {}, 150})};
}

/// The same question as REST and MCP take it.
Json as_parameters(const Question& question, const std::string& precision) {
  return {{"gpu", question.card.name},
          {"model", question.model.name},
          {"engine", question.engine.name},
          {"precision", precision},
          {"batch", question.batch_size},
          {"max_perplexity_increase", question.max_perplexity_increase},
          {"host_watts", question.host_watts}};
}

void expect_route_agrees(const Question& question, const std::vector<Advice>& ranking) {
  static const Estimator estimator(bundled_advisor());
  const Json answer = estimator.estimate(as_parameters(question, "all"));
  EXPECT_EQ(answer["input"]["precision"], ranking.front().question.precision.name);
  EXPECT_NE(rankings_text({ranking}, RankedFormats::usual, {.columns = 1000})
                .find(answer["verdict"].get<std::string>()),
            std::string::npos);
  ASSERT_EQ(answer["ranking"].size(), ranking.size());
  for (std::size_t at = 0; at < ranking.size(); ++at) {
    EXPECT_EQ(answer["ranking"][at]["precision"], ranking[at].question.precision.name);
    EXPECT_EQ(answer["ranking"][at]["pick"], ranking[at].pick);
    EXPECT_EQ(answer["ranking"][at]["eco_gate"], eco_gate_name(ranking[at].decision.allow_quant()));
  }
}

void expect_optimize_agrees(const Question& question, const std::vector<Advice>& ranking) {
  Search search{.question = question, .batches = {question.batch_size}};
  for (const Advice& each : ranking) search.precisions.push_back(each.question.precision.name);
  const Optimization found = optimize(search, bundled_advisor());
  bool has_the_pick = false;
  for (std::size_t at = 0; at < found.candidates.size(); ++at) {
    const Candidate& candidate = found.candidates[at];
    SCOPED_TRACE(candidate.precision);
    const Advice& advice = *std::ranges::find_if(ranking, [&](const Advice& each) {
      return each.question.precision == candidate.precision;
    });
    has_the_pick |= advice.pick && advice.decision.is_usable();
    EXPECT_NEAR(candidate.joules_per_token / advice.quantized.joules_per_token.value(), 1, 1e-3);
    EXPECT_NEAR(candidate.tokens_per_s / advice.quantized.tokens_per_s.value(), 1, 1e-3);
    EXPECT_EQ(at < found.feasible_count, advice.decision.is_usable());
    if (!candidate.decision) continue;
    EXPECT_EQ(candidate.decision->recommendation, advice.decision.recommendation);
    EXPECT_EQ(candidate.decision->lock, advice.decision.lock);
  }
  if (has_the_pick) {
    EXPECT_EQ(found.candidates.front().precision, ranking.front().question.precision.name);
  }
}

TEST(Agreement, OfAdviseGateOptimizeAndTheRoutes) {
  Chance chance(21);
  int with_a_pick = 0;
  constexpr int rounds = 24;
  for (int round = 0; round < rounds; ++round) {
    const Question question = any_question(chance);
    SCOPED_TRACE(as_parameters(question, "all").dump());
    const std::vector<Advice> ranking = bundled_advisor().rank(question);
    const Advice& first = ranking.at(0);
    EXPECT_FALSE(first.question.precision.ruins_quality());
    with_a_pick += first.pick && first.decision.allow_quant() ? 1 : 0;
    for (const Advice& each : ranking) {
      Question one = question;
      one.precision = each.question.precision;
      const Decision alone = bundled_advisor().advise(one).decision;
      EXPECT_EQ(alone.lock, each.decision.lock);
      EXPECT_EQ(alone.recommendation, each.decision.recommendation);
      // Only a ranking sees that a finer format was measured to lose too much.
      if (!each.decision.quality_fault.value_or("").starts_with("even ")) {
        EXPECT_EQ(alone, each.decision);
      }
      EXPECT_TRUE(first.pick || !each.decision.is_usable());
    }
    if (first.basis != Basis::none) expect_route_agrees(question, ranking);
    expect_optimize_agrees(question, ranking);
  }
  EXPECT_GT(std::min(with_a_pick, rounds - with_a_pick), 3);
}

TEST(Agreement, OptimizeRecommendsNoRuinousFormatEvenByName) {
  Search search{.question = {.card = card_named("4090", ""), .params_b = 7},
                .objective = Objective::min_vram,
                .precisions = {"Q2_K", "Q4_0"},
                .batches = {1}};
  EXPECT_EQ(optimize(search, bundled_advisor()).candidates.at(0).precision, "Q4_0");
  search.precisions = {"Q2_K"};
  const Optimization alone = optimize(search, bundled_advisor());
  EXPECT_EQ(alone.feasible_count, 0U);
  EXPECT_EQ(alone.notes.at(0).text, "Q2_K is ruled out: it ruins most models.");
}

/// Four repeats of FP16 and one other arm in llama.cpp, with the given ratios between the two.
Session measured(const std::string& arm, double energy_ratio, double noise,
                 std::optional<double> perplexity_ratio, Plan plan = {}) {
  plan.params_b = 7;
  Session session = built::session_with_arms({"FP16", arm}, plan);
  session.plan.engine = kLlamaCpp.name;
  for (const LoadLevel& level : plan.levels()) {
    for (int repeat = 1; repeat <= 4; ++repeat) {
      const double ratio = energy_ratio * (repeat % 2 == 0 ? noise : 1 / noise);
      built::add_run(session, "FP16", repeat, 100, 20'000, level);
      built::add_run(session, arm, repeat, 100 * ratio, 20'000 * ratio, level);
    }
  }
  if (perplexity_ratio) {
    session.arm_facts("FP16").quality = {.nll = 1000 * std::log(10), .tokens = 1000};
    session.arm_facts(arm).quality = {.nll = 1000 * std::log(10 * *perplexity_ratio),
                                      .tokens = 1000};
  }
  compute_results(session);
  return session;
}

TEST(Agreement, OfMeasureWithGateAndListOnWhatItStored) {
  Chance chance(22);
  int opened = 0;
  for (int round = 0; round < 80; ++round) {
    SCOPED_TRACE(round);
    const std::string arm = chance.among<const char*>({"Q8_0", "Q4_0", "Q2_K"});
    const double energy_ratio = chance.among<double>({0.4, 0.4, 0.6, 0.97, 1.03, 1.4});
    const double noise = chance.among<double>({1.002, 1.002, 1.05, 1.2});
    const auto perplexity_ratio = chance.among<std::optional<double>>({{}, 1.02, 2.5});
    Plan plan;
    plan.max_perplexity_increase = chance.among<std::optional<double>>({{}, 5});
    plan.host_watts = chance.among<std::optional<double>>({{}, {}, 150});
    const Session session = measured(arm, energy_ratio, noise, perplexity_ratio, plan);
    const Decision by_measure = decide(session, session.results[1]);

    const std::vector<Measurement> stored = complete_measurements(session);
    EXPECT_EQ(measurement_to_json(stored.back())["recommendation"],
              result_to_json(session, session.results[1])["recommendation"]);
    if (session.results[1].is_withheld()) continue;
    EXPECT_EQ(session.best.at(0) == arm, by_measure.allow_quant() && energy_ratio < 0.9);

    const Advice advice = Advisor::from(with_bundled(stored))
                              .advise({.card = card_named("L40S", ""),
                                       .params_b = 7,
                                       .precision = arm,
                                       .max_perplexity_increase = plan.max_perplexity_increase,
                                       .host_watts = plan.host_watts});
    const Decision& by_gate = advice.decision;
    EXPECT_EQ(advice.basis, Basis::measured);
    if (perplexity_ratio || !plan.max_perplexity_increase) {
      EXPECT_EQ(by_gate.quality_fault, by_measure.quality_fault);
    }
    // Advice allows for another day too, so it may be less sure, but it is never surer.
    EXPECT_TRUE(by_gate.verdict == by_measure.verdict ||
                by_gate.verdict == EnergyVerdict::uncertain);
    EXPECT_TRUE(by_measure.allow_quant() || !by_gate.allow_quant());
    if (energy_ratio < 0.5 && noise < 1.01) {
      EXPECT_EQ(by_gate.allow_quant(), by_measure.allow_quant());
    }
    opened += by_gate.allow_quant() ? 1 : 0;
  }
  EXPECT_GT(opened, 5);
}

TEST(Agreement, MeasureTellsNobodyToUseARuinousFormat) {
  const Session session = measured("Q2_K", 0.4, 1.01, 2.5);
  EXPECT_EQ(session.best, std::vector<std::string>{"FP16"});
  EXPECT_TRUE(
      verdict_sentence(session, session.results.at(1)).ends_with("over the default limit of 15%."));
  EXPECT_EQ(closing_sentence(session), "Keep FP16.");

  Plan under_load;
  under_load.concurrencies = {8};
  const Provision fleet =
      provision(measured("Q2_K", 0.4, 1.01, 2.5, under_load), {.requests_per_s = 5});
  EXPECT_EQ(fleet.recommended()->arm, "FP16");
  EXPECT_TRUE(fleet.fleets.at(1).ruled_out.value().starts_with("it loses too much quality"));
}

TEST(Agreement, AStoredSessionKeepsItsFiguresAndIsJudgedAnew) {
  const Session session = measured("Q2_K", 0.4, 1.01, 2.5);
  Json file = session_to_json(session);
  EXPECT_TRUE(session_from_json(file, "it").warnings.empty());
  file["best"] = {"Q2_K"};
  file["results"][1]["eco_gate"] = "allow_quant";
  const Session opened = session_from_json(file, "it");
  EXPECT_EQ(session_to_json(opened)["results"], session_to_json(session)["results"]);
  EXPECT_EQ(opened.best, std::vector<std::string>{"FP16"});
  EXPECT_NE(opened.warnings.at(0).find("named Q2_K as best"), std::string::npos);
}

TEST(AdviceText, AnUnknownBaselineIsNotShownAsZero) {
  Advice advice;
  advice.basis = Basis::predicted;
  advice.delta_percent = -20;
  advice.confidence_interval = {-30, -10};
  advice.quantized.joules_per_token = Joules(2);
  advice.question.precision = kQ4_0;
  advice.memory.weights_gb = 4;
  EXPECT_EQ(advice_text(advice).find(" 0.0 J"), std::string::npos);
  advice.baseline.joules_per_token = Joules(2.5);
  EXPECT_NE(advice_text(advice).find(" 2.5 J"), std::string::npos);
}

}  // namespace agreement_test
}  // namespace ecocompute
