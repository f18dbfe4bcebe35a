#include "sensor/external_meter.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace ecocompute {
namespace {

struct Settled {
  double after_s = 0;
  double watts = 0;
  double refresh_s = 0;
  double rise_s = 0;
  double arrival_s = 0;
};

/// Follows a meter that prints five lines a second, from an idle machine at 100 W.
Settled settle(const std::function<double(double t_s)>& meter, std::optional<double> known_s = {}) {
  MeterResponse response(0, 100);
  double t_s = 0;
  do {
    t_s += 0.2;
    response.saw(t_s, meter(t_s));
  } while (!response.has_settled(t_s, known_s));
  return {t_s, meter(t_s), response.refresh_s(), response.rise_s(), response.arrival_s()};
}

TEST(MeterResponse, WaitsOutAMeanOverAMinute) {
  const auto moving_mean = [](double t_s) {
    return std::round(100 + (200 * std::min(1.0, std::floor(t_s) / 60)));
  };
  EXPECT_EQ(settle(moving_mean).watts, 300);
  EXPECT_EQ(settle(moving_mean, 1).watts, 300);
  EXPECT_NEAR(settle(moving_mean).rise_s, 60, 5);
}

TEST(MeterResponse, FindsARefreshThatIsSlowerThanTheLines) {
  for (const double first_s : {0.5, 4.0, 9.5}) {
    const Settled settled = settle([&](double t_s) {
      return t_s < first_s ? 100 : t_s < first_s + 10 ? 100 + (20 * first_s) : 300;
    });
    EXPECT_EQ(settled.watts, 300) << first_s;
    EXPECT_NEAR(settled.refresh_s, 10, 0.3) << first_s;
  }
}

TEST(MeterResponse, TimesANoisyMeterThatLagsOrAverages) {
  const auto noise = [](double t_s) { return 12 * std::sin(37 * t_s); };
  const Settled lagging = settle([&](double t_s) { return (t_s < 4 ? 100 : 300) + noise(t_s); });
  EXPECT_NEAR(lagging.arrival_s, 5.5, 1);
  const Settled averaging =
      settle([&](double t_s) { return 100 + (20 * std::min(t_s, 10.0)) + noise(t_s); });
  EXPECT_NEAR(averaging.arrival_s, 11.5, 1.5);
}

TEST(MeterResponse, DoesNotWaitLongForAMeterThatIsKnownToBeQuick) {
  const auto noisy = [](double t_s) { return 300 + (10 * std::sin(37 * t_s)); };
  EXPECT_LT(settle(noisy, 0.2).after_s, 3);
  EXPECT_EQ(settle(noisy).rise_s, 0);
  EXPECT_EQ(settle([](double t_s) { return t_s < 8 ? 110 : 300; }).rise_s, 0);
}

}  // namespace
}  // namespace ecocompute
