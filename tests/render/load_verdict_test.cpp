#include "render/text/load_verdict.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "analysis/demand.hpp"
#include "analysis/results.hpp"
#include "base/text.hpp"
#include "render/text/session_summary.hpp"
#include "support/sessions.hpp"

namespace ecocompute {
namespace load_verdict_test {

/// FP16 and AWQ at each rate, where AWQ uses that share of FP16's energy, give or take 1%.
Session served(const std::map<double, double>& share_by_rate, int repeats = 4) {
  Plan plan;
  plan.tokens = built::kTokensInARequest;
  for (const auto& [rate, share] : share_by_rate) plan.rates.push_back(rate);
  Session session = built::session_with_arms({"FP16", "AWQ"}, plan);
  for (int repeat = 1; repeat <= repeats; ++repeat) {
    const double noise = repeat % 2 == 0 ? 1.01 : 0.99;
    for (const auto& [rate, share] : share_by_rate) {
      built::add_run(session, "FP16", repeat, 100 / rate, 20'000 / rate, {.rate = rate});
      built::add_run(session, "AWQ", repeat, 100 / rate, 20'000 / rate * share * noise,
                     {.rate = rate});
    }
  }
  return session;
}

std::string headline(Session& session) {
  compute_results(session);
  return session_verdict(session).headline;
}

void saturate(Session& session, const std::string& arm, double from_rate) {
  for (Run& run : session.runs)
    run.traffic->saturated |= run.arm == arm && run.level->rate >= from_rate;
}

TEST(LoadVerdict, NamesWhatOptimizeRecommendsAtEachRate) {
  Session session = served({{1, 1.2}, {2, 1}, {4, 0.8}, {8, 0.7}});
  EXPECT_EQ(headline(session), "Use FP16 at 1 request a second, and AWQ at 4 and 8.");
  EXPECT_EQ(provision(session, {.requests_per_s = 1}).recommended()->arm, "FP16");
  EXPECT_FALSE(provision(session, {.requests_per_s = 2}).tied_with.empty());
  EXPECT_EQ(provision(session, {.requests_per_s = 8}).recommended()->arm, "AWQ");
  EXPECT_TRUE(contains(session_summary(session, Wording::brief, {}).text(), "\nUse FP16 at 1 "));
  EXPECT_EQ(step_after_session(session, "my load").command,
            "ecocompute optimize 'my load' --demand 100");
}

TEST(LoadVerdict, KeepsTheBaselineOrLeavesItOpen) {
  Session dearer = served({{4, 1.2}, {8, 1.1}});
  EXPECT_EQ(headline(dearer), "Keep FP16 at 4 and 8 requests a second.");
  Session alike = served({{4, 1}});
  EXPECT_EQ(headline(alike), "Too close to call at the rates that were measured.");
  Session once = served({{4, 0.5}}, 1);
  EXPECT_EQ(headline(once), "No recommendation, because one repeat gives no confidence interval.");
}

TEST(LoadVerdict, NeverNamesAFormatAtARateThatItCannotServe) {
  Session session = served({{4, 0.7}, {8, 0.7}, {16, 0.7}});
  saturate(session, "AWQ", 8);
  saturate(session, "FP16", 16);
  EXPECT_EQ(headline(session), "Use AWQ at 4 requests a second, and FP16 at 8.");
  saturate(session, "AWQ", 4);
  saturate(session, "FP16", 4);
  EXPECT_EQ(headline(session), "No recommendation, because nothing kept up with any load.");
  EXPECT_EQ(step_after_session(session, "load").sentence, "Next, measure again at a lower load.");
}

TEST(LoadVerdict, NoFormatWinsBecauseAnothersFiguresAreUnusable) {
  Session few = served({{4, 1.2}});
  for (auto& run : few.runs) {
    if (run.arm == "FP16") run.traffic->requests = run.traffic->met = 2;
  }
  EXPECT_TRUE(headline(few).starts_with(
      "No recommendation, because with 4 requests a second, FP16 had only 8 requests"));
  Session alone = served({{4, 0.7}});
  std::erase_if(alone.runs, [](const auto& run) { return run.arm == "FP16"; });
  EXPECT_EQ(headline(alone),
            "No recommendation, because there is no result to compare with the baseline.");
}

}  // namespace load_verdict_test
}  // namespace ecocompute
