#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "analysis/backlog.hpp"
#include "analysis/latency.hpp"
#include "analysis/statistics.hpp"
#include "load/request_log.hpp"
#include "load/request_source.hpp"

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

/// One repeat at a server that gives a token every 20 ms to each of `slots` requests.
Backlog simulated_backlog(const Plan& plan, double rate, std::size_t slots, int tokens,
                          int repeat) {
  const std::vector<double> times = arrivals_in(plan, rate, repeat);
  auto next = times.begin();
  Backlog backlog(plan.duration);
  std::deque<int> left;
  for (int step = 0; 0.02 * step < plan.duration + plan.ramp_s(); ++step) {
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
  return backlog;
}

/// In how many of 100 repeats the queue is said to grow.
int saturated_repeats(double duration, double rate, std::size_t slots, int tokens) {
  int count = 0;
  for (int repeat = 1; repeat <= 100; ++repeat)
    count += simulated_backlog({.duration = duration}, rate, slots, tokens, repeat).grew() ? 1 : 0;
  return count;
}

/// In how many of 40 repeats of 20 s a server at this share of its capacity shows no room.
int repeats_without_room(const char* arrivals, double utilization, std::size_t slots, int tokens) {
  const double rate = utilization * 50 * static_cast<double>(slots) / tokens;
  int count = 0;
  for (int repeat = 1; repeat <= 40; ++repeat) {
    const Backlog backlog =
        simulated_backlog({.duration = 20, .arrivals = arrivals}, rate, slots, tokens, repeat);
    const double pace = backlog.crowded_tokens_per_s().value_or(HUGE_VAL) / tokens;
    count += backlog.grew() || pace < 1.02 * rate ? 1 : 0;
  }
  return count;
}

TEST(Backlog, ACrowdedServerShowsWhetherItHasRoom) {
  for (const char* arrivals : {"gamma:0.25", "poisson"}) {
    for (const auto& [slots, tokens] : {std::pair{1, 10}, {4, 10}, {4, 50}, {16, 25}, {64, 25}}) {
      EXPECT_GE(repeats_without_room(arrivals, 1.03, slots, tokens), 36)
          << arrivals << " " << slots << " " << tokens;
      EXPECT_LE(repeats_without_room(arrivals, 0.6, slots, tokens), 4)
          << arrivals << " " << slots << " " << tokens;
    }
  }
}

TEST(HungRequests, AQueueIsNoHangButAStallIs) {
  HungRequests hung({.concurrency = 4}, {.opens_s = 5, .closes_s = 25, .ends_s = 35}, false);
  for (int second = 0; second < 21; ++second) {
    hung.add_success(second, second + 4);
    hung.add_silence({1.0 * second, second + 3.0}, false);
  }
  hung.add_silence({24, 27}, true);
  EXPECT_EQ(hung.missing_share(), 0);
  hung.add_silence({1, 13}, false);
  EXPECT_DOUBLE_EQ(hung.missing_share(), 8.0 / 80);
  hung.add_silence({19, 24}, true);
  EXPECT_DOUBLE_EQ(hung.missing_share(), 13.0 / 80);
}

TEST(HungRequests, AQueueThatOutlastsTheLevelIsNoHang) {
  // Sixteen requests at once, at a server that takes them in turn for 3 s each.
  HungRequests hung({.concurrency = 16}, {.opens_s = 5, .closes_s = 25, .ends_s = 35}, false);
  for (int place = 0; place < 16; ++place) {
    const double sent_s = 0.1 * place;
    const bool served = place < 11;
    if (served) hung.add_success(sent_s, 3.0 * (place + 1));
    hung.add_silence({sent_s, served ? 3.0 * place : 35}, !served);
  }
  EXPECT_EQ(hung.missing_share(), 0);
}

TEST(HungRequests, ALoneStreamThatStopsHasHung) {
  HungRequests hung({.concurrency = 1}, {.opens_s = 5, .closes_s = 25, .ends_s = 35}, false);
  for (int second = 0; second < 15; ++second) hung.add_success(second, second + 1);
  hung.add_silence({15, 35}, true);
  EXPECT_DOUBLE_EQ(hung.missing_share(), 0.5);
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
  const Percentiles alone = latency_percentiles({many.sketch()}).value();
  EXPECT_EQ(std::tie(alone.p50, alone.p95, alone.p99), std::tuple(49.0, 93.1, 97.02));
  EXPECT_EQ(few.sketch().ms, (std::vector<double>{1000, 2000, 3000}));
  EXPECT_NEAR(latency_percentile({many.sketch(), few.sketch()}, 95).value(), 93.1, 1);
  EXPECT_EQ(latency_percentile({many.sketch(), few.sketch()}, 100), 3000);
  EXPECT_FALSE(latency_percentiles({LatencyHistogram().sketch()}));
}

}  // namespace
}  // namespace ecocompute
