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

TEST(Text, TakesPiecesUntilNothingIsLeft) {
  std::string_view text = "a,,b";
  EXPECT_EQ(take_until(text, ','), "a");
  EXPECT_EQ(take_until(text, ','), "");
  EXPECT_EQ(take_until(text, ','), "b");
  EXPECT_TRUE(text.empty());
}

TEST(Text, PercentEncodingKeepsOnlyWhatIsAskedFor) {
  EXPECT_EQ(percent_encoded("a-b/é 1"), "a-b%2F%C3%A9%201");
  EXPECT_EQ(percent_encoded("a-b/c", "/"), "a%2Db/c");
}

TEST(Text, SuggestsOnlyCloseNames) {
  EXPECT_EQ(closest_match("nf5", {"INT8", "NF4"}), "NF4");
  EXPECT_FALSE(closest_match("banana", {"INT8", "NF4"}));
}

}  // namespace ecocompute
