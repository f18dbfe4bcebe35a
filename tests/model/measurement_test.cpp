#include "model/measurement.hpp"

#include <gtest/gtest.h>

namespace ecocompute {
namespace {

TEST(Measurement, ACopyHasPartsOfItsOwn) {
  Measurement original;
  original.serving.edit().requests = 7;
  Measurement copy = original;
  EXPECT_EQ(copy, original);
  copy.serving.edit().requests = 8;
  EXPECT_EQ(original.serving->requests, 7);
  EXPECT_NE(copy, original);
  copy = Measurement();
  EXPECT_FALSE(copy.serving);
}

TEST(Measurement, AnAbsentPartReadsAsUnknownAndStaysAbsent) {
  Measurement row{.joules_per_token = Joules(2), .tokens_per_s = 50};
  EXPECT_FALSE(row.prompt->joules_per_token);
  EXPECT_FALSE(row.requests_per_s());
  EXPECT_FALSE(row.joules_per_request());
  EXPECT_FALSE(row.comparison.power_ratio());
  EXPECT_FALSE(row.prompt || row.serving || row.comparison.timing);
}

TEST(Measurement, WorksOutWhatFollowsFromItsFields) {
  Measurement row{
      .joules_per_token = Joules(3), .tokens_per_s = 50, .comparison = {.delta_percent = 50}};
  row.comparison.timing.edit().time_ratio = 2;
  row.serving.edit().mean_output_tokens = 200;
  EXPECT_EQ(row.baseline_joules_per_token(), Joules(2));
  EXPECT_EQ(row.comparison.power_ratio(), 0.75);
  EXPECT_EQ(row.comparison.break_even_power_ratio(), 0.5);
  EXPECT_EQ(row.requests_per_s(), 0.25);
  EXPECT_EQ(row.joules_per_request(), Joules(600));
}

}  // namespace
}  // namespace ecocompute
