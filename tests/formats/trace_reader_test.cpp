#include "formats/trace_file.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

namespace ecocompute {

TEST(TraceReader, NumbersOfAnyLengthAreReadToTheLastBit) {
  std::mt19937_64 chance(1);  // NOLINT: the same cases each time
  std::string text = "t_s,power_w\n";
  std::vector<double> expected;
  for (int row = 0; row < 20000; ++row) {
    std::string number = std::to_string(chance()).substr(0, 1 + (row % 19));
    number.insert(chance() % (number.size() + 1), ".");
    text += fmt::format("{},{}\n", row, number);
    expected.push_back(std::strtod(number.c_str(), nullptr));
  }
  std::vector<double> read;
  TraceReader reader([&](std::span<const PowerSample> samples) {
    for (const PowerSample& sample : samples) read.push_back(sample.watts);
  });
  reader.add(text + "1,1\n");
  reader.finish();
  EXPECT_EQ(read, expected);
  EXPECT_EQ(reader.fault(), "line 20002: time runs backwards, from 19999 s to 1 s");
}

}  // namespace ecocompute
