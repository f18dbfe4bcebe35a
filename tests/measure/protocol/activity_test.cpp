#include "measure/protocol/guards.hpp"

#include <gtest/gtest.h>

#include "measure/protocol/cooldown.hpp"

namespace ecocompute {
namespace {

Device card_of(double limit_w) { return {.power_limit_w = limit_w}; }

CardLevel level(double watts, double percent, double mhz, unsigned computing = 0) {
  return {watts, percent, 1.5 * percent, mhz, {.computing = computing}};
}

CardUse use_after(const CardLevel& idle, double watts, double mean_percent, double peak_percent,
                  std::optional<double> mhz = 2520) {
  return card_use(card_of(350), idle, {watts, watts, peak_percent, mean_percent, mhz});
}

TEST(CardUse, ABlipOverAnOpenContextIsNoWork) {
  const CardLevel bare = level(35.6, 0, 210);
  EXPECT_EQ(use_after(bare, 102, 0.5, 3), CardUse::idle);
  EXPECT_EQ(use_after(bare, 102, 3, 4), CardUse::unknown);
  EXPECT_EQ(use_after(bare, 102, 6, 60), CardUse::unknown);
  EXPECT_EQ(use_after(bare, 250, 6, 60), CardUse::worked);
  EXPECT_EQ(use_after(bare, 70, 17, 20), CardUse::worked);
}

TEST(CardUse, AFewPercentThatLastThroughTheWindowAreWork) {
  const DeviceActivity small_model{.mean_watts = 133,
                                   .peak_watts = 134,
                                   .peak_utilization_percent = 9,
                                   .mean_utilization_percent = 8,
                                   .sm_mhz = 1980,
                                   .median_utilization_percent = 8};
  EXPECT_EQ(card_use(card_of(700), level(72, 0, 345), small_model), CardUse::worked);
}

TEST(CardUse, ADesktopsOwnUtilizationIsNoWork) {
  const CardLevel desktop = level(20, 25, 210);
  EXPECT_EQ(use_after(desktop, 85, 3, 4), CardUse::idle);
  EXPECT_EQ(use_after(desktop, 85, 25, 35, 210), CardUse::unknown);
  EXPECT_EQ(use_after(desktop, 85, 25, 35, std::nullopt), CardUse::unknown);
  EXPECT_EQ(use_after(desktop, 70, 17, 20), CardUse::worked);
}

TEST(IsQuiet, NotAtWorkingClocksAndUtilization) {
  EXPECT_FALSE(is_quiet({}, level(33, 99, 1900, 1), {}));
  EXPECT_FALSE(is_quiet(card_of(600), level(49, 95, 2520), {}));
  EXPECT_FALSE(is_quiet(card_of(450), level(84, 7, 210), {}));
}

TEST(IsQuiet, ADesktopWithManyScreensOrAResidentServer) {
  EXPECT_TRUE(is_quiet(card_of(350), level(38, 28, 210, 1), {}));
  EXPECT_TRUE(is_quiet(card_of(450), level(52, 25, 210), {}));
  EXPECT_TRUE(is_quiet(card_of(450), level(85, 4, 2670, 1), {}));
}

}  // namespace
}  // namespace ecocompute
