#include "engine/prompt_text.hpp"

#include <gtest/gtest.h>

#include <set>
#include <string>

namespace ecocompute {
namespace {

TEST(PromptText, NoOpeningComesTwice) {
  std::set<std::string> openings;
  for (int i = 0; i < 50'000; ++i) openings.insert(fresh_opening());
  EXPECT_EQ(openings.size(), 50'000U);
}

}  // namespace
}  // namespace ecocompute
