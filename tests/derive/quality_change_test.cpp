// `compare` on quality, with sessions that are built in memory.
#include <gtest/gtest.h>

#include <cmath>

#include "analysis/results.hpp"
#include "derive/session_change.hpp"
#include "render/text/session_change.hpp"
#include "support/sessions.hpp"

namespace ecocompute {
namespace quality_changes {

constexpr int kBlocks = 8;
constexpr int kPrompts = 100;

/// The blocks differ far more from each other than between two sessions, as those of a text do.
BlockSums blocks_around(double mean) {
  BlockSums blocks;
  for (int i = 0; i < kBlocks; ++i) {
    blocks.windows.push_back(i / 2);
    blocks.tokens.push_back(100);
    blocks.sums.push_back(100 * mean * (i % 2 == 0 ? 0.6 : 1.4));
  }
  return blocks;
}

struct Scores {
  double kl_divergence = 0.03;
  double perplexity = 10.3;
  /// With any, the session answers prompts.
  int correct = 0;
  int answer_tokens = 100;
  const char* baseline = "FP16";
};

Session scored_session(const Scores& scores = {}) {
  Session session = built::session_with_arms({scores.baseline, "Q4_0"});
  session.corpus = Corpus{"built-in", 1, "abc"};
  if (scores.correct > 0) session.prompts = PromptFacts{"mine.jsonl", kPrompts, kPrompts, "def"};
  for (ArmFacts& arm : session.arms) {
    const bool is_baseline = arm.arm == scores.baseline;
    const double nats = std::log(is_baseline ? 10 : scores.perplexity);
    arm.quality = Quality{100 * kBlocks * nats, 100 * kBlocks, 512, false, blocks_around(nats)};
    if (!is_baseline) {
      arm.divergence = DivergenceScore{.kl = blocks_around(scores.kl_divergence),
                                       .same_top = blocks_around(0.7)};
    }
    const int tokens = is_baseline ? 100 : scores.answer_tokens;
    for (const int repeat : {1, 2, 3}) {
      Run& run = built::add_run(session, arm.arm, repeat, tokens, (200 + repeat) * tokens);
      run.figures->tokens = std::int64_t{kPrompts} * tokens;
      for (int i = 0; session.prompts && i < kPrompts; ++i)
        run.answers.push_back(
            {tokens, tokens / 100.0, false, i < (is_baseline ? 80 : scores.correct)});
    }
  }
  compute_results(session);
  return session;
}

ExitCode exit_after(const Session& after, const RegressionLimits& limits,
                    const Session& before = scored_session()) {
  return compare_sessions(before, after, kUsualDriftPercent, limits).exit_code();
}

TEST(QualityChange, FailsOnlyOnAClearLossAboveItsLimit) {
  using enum ExitCode;
  const Session diverged = scored_session({.kl_divergence = 0.05});
  EXPECT_EQ(exit_after(diverged, {}), done);
  EXPECT_EQ(exit_after(diverged, {.kl_divergence = 0.01}), answer_is_no);
  EXPECT_EQ(exit_after(diverged, {.kl_divergence = 0.03}), done);
  EXPECT_EQ(exit_after(scored_session({.kl_divergence = 0.01}), {.kl_divergence = 0}), done);
  EXPECT_EQ(exit_after(scored_session(), {0, 0, 0}), done);
  EXPECT_EQ(
      change_headline(compare_sessions(scored_session(), diverged, 3, {.kl_divergence = 0.01})),
      "Q4_0 got worse: its KL divergence rose from 0.0300 to 0.0500. That fails the limit, which "
      "is a "
      "rise of 0.01.");

  const Session perplexed = scored_session({.perplexity = 11});
  EXPECT_EQ(exit_after(perplexed, {.perplexity_percent = 5}), answer_is_no);
  EXPECT_EQ(exit_after(perplexed, {.perplexity_percent = 7}), done);
}

TEST(QualityChange, TheGeneralLimitCoversWhatHasNoLimitOfItsOwn) {
  using enum ExitCode;
  EXPECT_EQ(exit_after(scored_session({.perplexity = 11}), {.percent = 5}), answer_is_no);
  EXPECT_EQ(exit_after(scored_session({.kl_divergence = 0.06}), {.percent = 5}), done);
  const Session diverged = scored_session({.kl_divergence = 0.2});
  EXPECT_EQ(exit_after(diverged, {.percent = 5}), answer_is_no);
  EXPECT_EQ(exit_after(diverged, {.percent = 5, .kl_divergence = 0.5}), done);
}

TEST(QualityChange, ATightLimitOnEnergyDoesNotFailOnAnotherBuildsArithmetic) {
  using enum ExitCode;
  const Session moved = scored_session({.kl_divergence = 0.033, .perplexity = 10.33});
  Session with_totals_alone = scored_session();
  for (ArmFacts& arm : with_totals_alone.arms) arm.quality->blocks = {};
  EXPECT_EQ(exit_after(moved, {.percent = 0}), done);
  EXPECT_EQ(exit_after(moved, {.percent = 0}, with_totals_alone), done);
  EXPECT_EQ(exit_after(moved, {.perplexity_percent = 0}), answer_is_no);
  EXPECT_EQ(exit_after(scored_session({.perplexity = 10.6}), {.percent = 0}), answer_is_no);
}

TEST(QualityChange, RefusesALimitOnFiguresThatDoNotCompare) {
  const auto changed = [](void (*change)(Session&)) {
    Session session = scored_session({.kl_divergence = 0.2});
    change(session);
    compute_results(session);
    return session;
  };
  for (const Session& after :
       {changed([](Session& its) { its.corpus->sha256 = "other"; }),
        changed([](Session& its) { its.arms[1].divergence->method = DivergenceMethod::top_k; }),
        changed([](Session& its) { its.arms[1].divergence->kl.tokens[0] = 99; }),
        changed([](Session& its) { its.plan.arms[0].precision = "Q8_0"; })}) {
    EXPECT_THROW(exit_after(after, {.kl_divergence = 0.01}), Error);
    const SessionChange change = compare_sessions(scored_session(), after, 3, {.percent = 5});
    EXPECT_TRUE(change.quality.at(0).withheld && !change.quality.at(0).change);
    EXPECT_EQ(change.exit_code(), ExitCode::done);
  }
}

TEST(QualityChange, ALimitWithNothingToJudgeFails) {
  Session unscored = scored_session();
  unscored.arms[1].divergence.reset();
  compute_results(unscored);
  EXPECT_EQ(exit_after(unscored, {.kl_divergence = 1}), ExitCode::measurement_failed);
  EXPECT_EQ(exit_after(unscored, {.percent = 5}), ExitCode::done);
  EXPECT_EQ(exit_after(scored_session(), {.accuracy_points = 1}), ExitCode::measurement_failed);
}

TEST(QualityChange, JudgesAnswersByTheirEnergyAndTheirAccuracy) {
  using enum ExitCode;
  const Session before = scored_session({.correct = 80});
  EXPECT_EQ(exit_after(scored_session({.correct = 65}), {.accuracy_points = 2}, before),
            answer_is_no);
  EXPECT_EQ(exit_after(scored_session({.correct = 78}), {.accuracy_points = 0}, before), done);

  // Each token costs the same as before.
  const SessionChange longer =
      compare_sessions(before, scored_session({.correct = 80, .answer_tokens = 140}), 3, {5});
  EXPECT_EQ(change_to_json(longer)["metric"], "joules_per_answer");
  EXPECT_NEAR(longer.arms.at(1).change_percent.value(), 40, 1e-6);
  EXPECT_EQ(longer.exit_code(), answer_is_no);

  Session both_fell = scored_session({.correct = 60});
  for (auto& run : both_fell.runs) {
    for (int i = 60; i < kPrompts; ++i) run.answers[i].correct = false;
  }
  compute_results(both_fell);
  EXPECT_NE(change_headline(compare_sessions(before, both_fell, 3, {.accuracy_points = 2}))
                .find("to 60.0%. Quality fell in Q4_0 too."),
            std::string::npos);

  Session other_prompts = before;
  other_prompts.prompts->sha256 = "other";
  EXPECT_THROW(exit_after(other_prompts, {}, before), Error);
  EXPECT_THROW(exit_after(scored_session(), {}, before), Error);
}

}  // namespace quality_changes
}  // namespace ecocompute
