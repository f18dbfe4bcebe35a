#include "base/parallel.hpp"

#include <gtest/gtest.h>

#include <stdexcept>
#include <vector>

namespace ecocompute {
namespace {

TEST(Parallel, DoesEachPieceOnce) {
  for (const std::size_t count : {0, 1, 2, 1000}) {
    std::vector<int> calls(count);
    run_in_parallel(count, [&](std::size_t index) { ++calls[index]; });
    EXPECT_EQ(calls, std::vector<int>(count, 1));
  }
}

TEST(Parallel, ThrowsWhatAPieceThrows) {
  const auto work = [](std::size_t index) {
    if (index == 77) throw std::runtime_error("piece 77");
  };
  EXPECT_THROW(run_in_parallel(100, work), std::runtime_error);
}

}  // namespace
}  // namespace ecocompute
