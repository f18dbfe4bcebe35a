#include "base/text.hpp"

#include <gtest/gtest.h>

namespace ecocompute {

TEST(Text, NumbersAreReadWholeOrNotAtAll) {
  EXPECT_EQ(parse_number(" +1.5 "), 1.5);
  for (const char* text : {"", "500M", "1,5", "nan", "inf", "+-1"}) {
    EXPECT_FALSE(parse_number(text)) << text;
  }
}

TEST(Text, ShellQuotingLeavesPlainWordsAlone) {
  EXPECT_EQ(shell_quote("Qwen/Qwen2-0.5B"), "Qwen/Qwen2-0.5B");
  EXPECT_EQ(shell_quote("it's $(x)"), R"('it'\''s $(x)')");
  EXPECT_EQ(shell_quote(""), "''");
}

TEST(Text, SuggestsOnlyCloseNames) {
  EXPECT_EQ(closest_match("nf5", {"INT8", "NF4"}), "NF4");
  EXPECT_FALSE(closest_match("banana", {"INT8", "NF4"}));
}

}  // namespace ecocompute
