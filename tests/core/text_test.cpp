#include "core/text.hpp"

#include <gtest/gtest.h>

#include "core/precision.hpp"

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

TEST(Precision, IsFoundInAnyCaseAndByAlias) {
  EXPECT_EQ(require_precision("q4_k_m").name, "Q4_K_M");
  EXPECT_EQ(require_precision("f16").name, "FP16");
  EXPECT_EQ(require_precision("fp8").name, "FP8_WO");
  EXPECT_FALSE(find_precision("AWQ"));
}

}  // namespace ecocompute
