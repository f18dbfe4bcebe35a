// Text for a terminal fits its width, loses nothing, and has colour only where that is wanted.
#include "render/terminal_text.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <array>

#include "base/text.hpp"
#include "render/line_breaks.hpp"

namespace ecocompute {
namespace {

Table table_with_long_remark() {
  return {.columns = table_columns({"format"}, {"energy a token", "memory needed"}, {""}),
          .rows = {{"Q4_K_M", "5.8 J", "10.5 GB", "use this"},
                   {"Q8_0", "11 J", "17.2 GB", "part of it runs on the CPU, which is slow"}}};
}

std::string laid_out_table(std::size_t columns) {
  TerminalText text({.columns = columns});
  text.table(table_with_long_remark());
  return text.text();
}

TEST(TerminalText, SentencesBreakBetweenWords) {
  TerminalText text({.columns = 24});
  text.blank_line();
  text.paragraph("Use Q4_K_M: it is the best that fits this card.", Tone::good);
  text.blank_line();
  text.blank_line();
  text.paragraph("");
  text.paragraph("a-name-that-is-longer-than-the-terminal\033[2J", Tone::plain, 2);
  text.blank_line();
  EXPECT_EQ(text.text(),
            "Use Q4_K_M: it is the\nbest that fits this\ncard.\n\n"
            "  a-name-that-is-longer-than-the-terminal\n  [2J\n");
  EXPECT_EQ(text.line_count(), 6U);
}

TEST(TerminalText, LabelledLinesHang) {
  TerminalText text({.columns = 32});
  text.labelled({{"Speed", "39 tokens a second, after a wait"}, {"Left out", ""}, {"Needs", "2"}});
  EXPECT_EQ(text.text(), "  Speed  39 tokens a second,\n         after a wait\n  Needs  2\n");
}

TEST(TerminalText, ANarrowTableBreaksHeadingsThenWordsThenComesInParts) {
  EXPECT_EQ(laid_out_table(50),
            "         energy   memory\n"
            "format  a token   needed\n"
            "Q4_K_M    5.8 J  10.5 GB  use this\n"
            "Q8_0       11 J  17.2 GB  part of it runs on the\n"
            "                          CPU, which is slow\n");
  EXPECT_EQ(laid_out_table(36),
            "         energy\n"
            "format  a token  memory needed\n"
            "Q4_K_M    5.8 J        10.5 GB\n"
            "Q8_0       11 J        17.2 GB\n"
            "\n"
            "format\n"
            "Q4_K_M  use this\n"
            "Q8_0    part of it runs on the CPU,\n"
            "        which is slow\n");
}

TEST(TerminalText, ColourMarksHeadingsAndChosenRows) {
  TerminalText text({.colour = true});
  text.table({table_columns({"format"}), {{"Q4_0"}, {"FP16"}}}, std::array{Tone::good});
  EXPECT_EQ(text.text(), "\033[1mformat\033[0m\n\033[1m\033[32mQ4_0\033[0m\nFP16\n");
}

TEST(TerminalText, ALongCommandCanStillBePasted) {
  TerminalText text({.columns = 40});
  text.command(
      "ecocompute measure --model Qwen/Qwen3-8B --rate 5 --arm-start 'FP8=vllm serve "
      "Qwen/Qwen3-8B --quantization fp8'");
  EXPECT_EQ(text.text(),
            "  ecocompute measure \\\n"
            "    --model Qwen/Qwen3-8B --rate 5 \\\n"
            "    --arm-start 'FP8=vllm serve '\\\n"
            "'Qwen/Qwen3-8B --quantization fp8'\n");
}

RC_GTEST_PROP(TerminalText, ATableFitsAndKeepsEveryWord, ()) {
  const auto columns = *rc::gen::inRange<std::size_t>(28, 120);
  const std::string text = laid_out_table(columns);
  for (const std::string& line : split(text, '\n')) RC_ASSERT(text_width(line) <= columns);
  for (const TableRow& row : table_with_long_remark().rows) {
    for (const std::string& cell : row) {
      for (const std::string& word : split(cell, ' ')) RC_ASSERT(contains(text, word));
    }
  }
}

}  // namespace
}  // namespace ecocompute
