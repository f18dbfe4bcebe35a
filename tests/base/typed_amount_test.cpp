#include "base/typed_amount.hpp"

#include <gtest/gtest.h>

namespace ecocompute {

TEST(TypedAmount, IsGivenInTheSettingsOwnUnit) {
  EXPECT_EQ(plain_amount("context-length", "32K"), "32768");
  EXPECT_EQ(plain_amount("prompt-tokens", "8,192"), "8192");
  EXPECT_EQ(plain_amount("tokens-per-day", "1.5 million"), "1500000");
  EXPECT_EQ(plain_amount("params-b", "135M"), "0.135");
  EXPECT_EQ(plain_amount("memory-gb", "24 GiB"), "24");
  EXPECT_EQ(plain_amount("max-ttft-ms", "1.5s"), "1500");
}

TEST(TypedAmount, AnotherUnitOrADoubtfulCommaIsLeftToBeRefused) {
  for (const char* text : {"24W", "1,5", "1,500", "GB", "", "2.4.GB"})
    EXPECT_EQ(plain_amount("memory-gb", text), text);
  EXPECT_EQ(plain_amount("tokens", "1,5"), "1,5");
}

}  // namespace ecocompute
