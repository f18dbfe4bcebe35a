#include "sensor/refresh.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "model/trace.hpp"
#include "sensor/sampling.hpp"

namespace ecocompute {
namespace {

/// A card that idles at 30 W, and draws 400 W for a share of every period.
struct PulsedCard {
  double period_s = 0.5;
  double duty = 0.5;
  double phase_s = 0;
  double refresh_s = 0.1;

  double joules_until(double t_s) const {
    const double periods = std::floor((t_s - phase_s) / period_s);
    const double into_s = t_s - phase_s - (periods * period_s);
    return (30 * t_s) + (370 * ((periods * duty * period_s) + std::min(into_s, duty * period_s)));
  }

  /// The mean over the last whole refresh, in milliwatts as NVML gives it.
  double reading_at(double t_s) const {
    const double end_s = std::floor(t_s / refresh_s) * refresh_s;
    return std::round(1e3 * (joules_until(end_s) - joules_until(end_s - refresh_s)) / refresh_s) /
           1e3;
  }
};

/// Polls for 30 s as the sampler does, on a host that now and then wakes it late.
Trace polled_trace(const PulsedCard& card, std::mt19937& random) {
  PollSchedule schedule(16, random());
  std::uniform_real_distribution<double> share(0, 1);
  Trace trace;
  const double start_s = 5 + share(random);
  for (double t_s = start_s; t_s < start_s + 30;) {
    trace.push_back({t_s, card.reading_at(t_s)});
    t_s = schedule.next_after(t_s, trace.size() == 1) +
          ((share(random) < 0.02 ? 0.02 : 0.001) * share(random));
  }
  return trace;
}

TEST(RefreshGrid, MetersALoadOfAnyPeriodWithinThreePercent) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::uniform_real_distribution<double> share(0, 1);
  for (int hundredths = 20; hundredths <= 200; hundredths += 5) {
    // A load that starts with a refresh changes the reading least often, and is the hardest.
    for (const bool aligned : {true, false}) {
      const PulsedCard card{.period_s = hundredths / 100.0,
                            .duty = aligned ? 0.4 : 0.15 + (0.7 * share(random)),
                            .phase_s = aligned ? 0 : share(random),
                            .refresh_s = aligned ? 0.1 : 0.1 + (0.0012 * share(random))};
      Trace trace = polled_trace(card, random);
      weigh_each_refresh_once(trace);
      const double truth = card.joules_until(trace.back().t_s) - card.joules_until(trace[0].t_s);
      EXPECT_NEAR(integrate(trace).value() / truth, 1, 0.03) << card.period_s << " " << card.duty;
      const auto [least, most] = std::ranges::minmax(trace, {}, &PowerSample::watts);
      EXPECT_GE(least.watts, 30 - 1e-6);
      EXPECT_LE(most.watts, 400 + 1e-6);
    }
  }
}

TEST(RefreshGrid, LeavesATraceWithNoRegularRefreshAsItIs) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  Trace trace = polled_trace({}, random);
  for (PowerSample& sample : trace) sample.watts = 200 + static_cast<double>(random() % 1000) / 100;
  const Trace before = trace;
  weigh_each_refresh_once(trace);
  EXPECT_TRUE(std::ranges::equal(trace, before, {}, &PowerSample::watts, &PowerSample::watts));
}

TEST(RefreshGrid, TakesNoLoadsRhythmForTheRefreshOfAFasterSensor) {
  std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed)
  for (const double duty : {0.15, 0.2, 0.25, 0.3}) {
    Trace trace = polled_trace({.period_s = 0.2, .duty = duty, .refresh_s = 0.02}, random);
    const Joules before = integrate(trace);
    weigh_each_refresh_once(trace);
    EXPECT_EQ(integrate(trace), before) << duty;
  }
}

TEST(PollSchedule, KeepsTheRateAndNeverReadsTooSoonOrMissesARefresh) {
  for (const double rate_hz : {10.0, 12.0, 16.0, 19.0}) {
    PollSchedule schedule(rate_hz, 3);
    double t_s = 0;
    for (int read = 1; read <= 5000; ++read) {
      const double next_s = schedule.next_after(t_s, read == 1);
      ASSERT_GT(next_s - t_s, 0.05) << rate_hz;
      ASSERT_LT(next_s - t_s, 0.1) << rate_hz;
      t_s = next_s;
      ASSERT_LE(t_s, (read / rate_hz) + 1e-6) << rate_hz;
    }
  }
}

}  // namespace
}  // namespace ecocompute
