#include <gtest/gtest.h>

#include <cmath>
#include <deque>

#include "stats/backlog.hpp"
#include "stats/latency.hpp"
#include "stats/summary.hpp"
#include "traffic/request_source.hpp"
#include "traffic/token_stream.hpp"

namespace ecocompute {
namespace {

std::vector<double> arrivals_in(const Plan& plan, double rate, int repeat) {
  const std::vector<WorkloadRow> none;
  RequestSource source(plan, none, {.rate = rate}, repeat);
  std::vector<double> times;
  for (double t_s = 0; (t_s = source.next_time()) < HUGE_VAL;) times.push_back(t_s - plan.ramp_s());
  return times;
}

TEST(Arrivals, FillTheWindowExactlyWithTheSpreadOfTheirKind) {
  for (const auto& [kind, spread] :
       {std::pair{"constant", 0.0}, {"poisson", 1.0}, {"gamma:0.25", 2.0}, {"gamma:4", 0.5}}) {
    std::vector<double> times = arrivals_in({.arrivals = kind}, 200, 1);
    EXPECT_TRUE(std::ranges::is_sorted(times));
    std::erase_if(times, [](double t_s) { return t_s < 0; });
    ASSERT_EQ(times.size(), 12000) << kind;
    std::vector<double> gaps;
    for (std::size_t i = 1; i < times.size(); ++i) gaps.push_back(times[i] - times[i - 1]);
    EXPECT_NEAR(standard_deviation(gaps) / mean(gaps), spread, 1e-6 + (0.06 * spread)) << kind;
  }
}

/// In how many of 100 repeats the queue is said to grow, at a server that gives a token every 20 ms
/// to each of `slots` requests.
int saturated_repeats(double duration, double rate, std::size_t slots, int tokens) {
  const Plan plan{.duration = duration};
  int count = 0;
  for (int repeat = 1; repeat <= 100; ++repeat) {
    const std::vector<double> times = arrivals_in(plan, rate, repeat);
    auto next = times.begin();
    Backlog backlog(duration);
    std::deque<int> left;
    for (int step = 0; 0.02 * step < duration + plan.ramp_s(); ++step) {
      const double t_s = (0.02 * step) - plan.ramp_s();
      const std::size_t running = std::min(slots, left.size());
      backlog.add_tokens(t_s, static_cast<std::int64_t>(running));
      for (std::size_t i = 0; i < running; ++i) --left[i];
      for (; !left.empty() && left.front() == 0; left.pop_front()) backlog.change(t_s, -1);
      for (; next != times.end() && *next <= t_s; ++next) {
        left.push_back(tokens);
        backlog.change(t_s, 1);
      }
    }
    count += backlog.grew() ? 1 : 0;
  }
  return count;
}

TEST(Backlog, GrowsOnlyPastCapacity) {
  // Four slots of 0.5 s serve 8 a second.
  EXPECT_EQ(saturated_repeats(8, 4, 4, 25), 0);
  EXPECT_LE(saturated_repeats(8, 6, 4, 25), 3);
  EXPECT_GE(saturated_repeats(8, 11, 4, 25), 90);
  EXPECT_EQ(saturated_repeats(8, 16, 4, 25), 100);
  EXPECT_GE(saturated_repeats(8, 2, 1, 50), 90);
  // Requests that outlast the ramp fill a server that has room. Past the window, nobody can tell.
  EXPECT_EQ(saturated_repeats(4, 10, 1000, 125), 0);
  EXPECT_EQ(saturated_repeats(4, 10, 1000, 400), 100);
}

TEST(Latency, PoolsRunsByTheirRequests) {
  LatencyHistogram many, few;
  for (int i = 1; i <= 9800; ++i) many.add(i / 100.0);
  for (int i = 1; i <= 3; ++i) few.add(1000 * i);
  const Percentiles alone = percentiles_of({many.sketch()}).value();
  EXPECT_EQ(std::tie(alone.p50, alone.p95, alone.p99), std::tuple(49.0, 93.1, 97.02));
  EXPECT_EQ(few.sketch().ms, (std::vector<double>{1000, 2000, 3000}));
  EXPECT_NEAR(percentile_of({many.sketch(), few.sketch()}, 95).value(), 93.1, 1);
  EXPECT_EQ(percentile_of({many.sketch(), few.sketch()}, 100), 3000);
  EXPECT_FALSE(percentiles_of({LatencyHistogram().sketch()}));
}

TEST(TokenStream, ReadsEachDialectCutAnywhere) {
  struct Case {
    std::string body;
    std::int64_t units;
    std::int64_t cached;
  };
  const std::string zeros = R"("usage":{"prompt_tokens":0,"completion_tokens":0})";
  const std::string usage = R"("usage": {"prompt_tokens": 9, "completion_tokens": 5})";
  for (const auto& [body, units, cached] : std::vector<Case>{
           {R"(data: {"choices":[{"text":""}],"usage":{"completion_tokens":2}})"
            "\r\n\r\n: ping\n\ndata: {" +
                usage + "}\n\ndata: [DONE]\n\n",
            5, 0},
           {R"(data: {"choices":[{"delta":{"role":"assistant","content":null}}]})"
            "\n\n"
            R"(data: {"choices":[{"delta":{"reasoning_content":"\"error\": \"eval_count\":7"}}]})"
            "\n\n"
            R"(data: {"choices":[{"delta":{"content":"a"}}],"timings":{"cache_n":3},)" +
                usage + "}",
            2, 3},
           {R"(data: {"choices":[{"text":"a"}],)" + zeros + "}\n\ndata: {" + usage + "}\n\n", 1, 0},
           {"{\"response\":\"a\"}\n{\"response\":\"\",\"prompt_eval_count\":9,\"eval_count\":5}\n",
            1, 0}}) {
    for (std::size_t cut = 0; cut <= body.size(); ++cut) {
      TokenStream stream;
      std::int64_t came = stream.add(200, body.substr(0, cut));
      came += stream.add(200, body.substr(cut));
      ASSERT_EQ(came + stream.finish(200, ""), units) << body;
      ASSERT_EQ(stream.error, std::nullopt) << body;
      ASSERT_EQ(std::tie(stream.tokens, stream.prompt_tokens, stream.cached_tokens),
                std::tuple(5, 9, cached));
    }
  }
}

}  // namespace
}  // namespace ecocompute
