// The number formatters, each writer of a table, and the table of arms.
#include "render/table.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "render/arms_table.hpp"
#include "render/latex_table.hpp"
#include "render/numbers.hpp"
#include "render/summary_table.hpp"
#include "render/terminal_text.hpp"
#include "support/markup.hpp"

namespace ecocompute {
namespace {

Table two_arm_table() {
  return {.columns = table_columns({"arm"}, {"unused", "energy"}, {"remarks"}),
          .rows = {{"Q4_K_M", "", "-7.7%", ""}, {"-1 é", "", "+16.6%", "in doubt"}},
          .caption = "Results.",
          .notes = {"n = 3."}};
}

TEST(Numbers, FiguresKeepTheirSignificantDigits) {
  EXPECT_EQ(format_figure(1.876), "1.88");
  EXPECT_EQ(format_figure(1170.4), "1170");
  EXPECT_EQ(format_figure(Joules(0.012346), 4), "0.01235");
  EXPECT_EQ(format_figure(1e308), "1e+308");
  EXPECT_EQ(format_figure(std::optional<double>()), "");
  EXPECT_EQ(format_figure(NAN), "");
}

TEST(Numbers, EachRoundingKeepsTheDecimalOfASmallChange) {
  const Interval interval{-2.04, 16.64};
  EXPECT_EQ(format_change(7.7, interval), "+7.7% (-2.0 to +16.6)");
  EXPECT_EQ(format_change(7.7, interval, Rounding::estimate), "+7.7% (-2.0 to +17)");
  EXPECT_EQ(format_change(7.7, interval, Rounding::sentence), "+8% (-2.0 to +17)");
  EXPECT_EQ(format_percent(-0.01), "0.0%");
  EXPECT_EQ(format_change(-0.0, std::nullopt), "+0.0%");
  EXPECT_EQ(format_change(std::nullopt, interval), "");
}

TEST(Numbers, RoundingAddsNoDigitAndKeepsAnIntervalOpen) {
  EXPECT_EQ(format_figure(99.96), "100");
  EXPECT_EQ(format_figure(99.94), "99.9");
  EXPECT_EQ(format_points(9.96, Rounding::estimate), "10");
  EXPECT_EQ(format_figure(0.09999), "0.100");
  EXPECT_EQ(rounding_for(Interval{-53.2, -52.8}, Rounding::estimate), Rounding::tenths);
  EXPECT_EQ(rounding_for(Interval{-54, -52}, Rounding::estimate), Rounding::estimate);
}

TEST(Numbers, OnlyASignBecomesAMinus) {
  EXPECT_EQ(with_minus_signs("-7.7% (-9.0 to -1.2), 1e-07, a - b, x-1 -"),
            "−7.7% (−9.0 to −1.2), 1e-07, a - b, x-1 -");
}

std::string table_on_wide_terminal(const Table& table) {
  TerminalText text({.columns = 100000});
  text.table(table);
  return text.text();
}

TEST(TableWriters, TextAlignsByCharactersAndLeavesOutEmptyColumns) {
  EXPECT_EQ(table_on_wide_terminal(two_arm_table()),
            "Results.\n"
            "arm     energy  remarks\n"
            "Q4_K_M   -7.7%\n"
            "-1 é    +16.6%  in doubt\n"
            "n = 3.\n");
}

TEST(TableWriters, TextHasNoLineForHeadingsThatItLacks) {
  EXPECT_EQ(table_on_wide_terminal({table_columns({"", ""}), {{"a", "b"}}}), "a  b\n");
  EXPECT_EQ(table_on_wide_terminal({.columns = table_columns({"arm"}), .notes = {"None."}}),
            "None.\n");
}

TEST(TableWriters, Markdown) {
  EXPECT_EQ(table_as_markdown(two_arm_table()),
            "| arm | energy | remarks |\n"
            "| --- | ---: | --- |\n"
            "| Q4_K_M | −7.7% |  |\n"
            "| -1 é | +16.6% | in doubt |\n"
            "\nResults. n = 3.\n");
}

TEST(TableWriters, Html) {
  EXPECT_EQ(table_as_html(two_arm_table()).source(),
            R"(<table style="--c1:'arm';--c2:'energy';--c3:'remarks';"><caption>Results.</caption>)"
            R"(<thead><tr><th>arm</th><th class="n">energy</th><th>remarks</th></tr></thead>)"
            R"(<tbody><tr><td>Q4_K_M</td><td class="n">−7.7%</td><td></td></tr>)"
            "\n"
            R"(<tr><td>-1 é</td><td class="n">+16.6%</td><td>in doubt</td></tr>)"
            "\n"
            R"(</tbody></table><p class="note">n = 3.</p>)");
}

TEST(TableWriters, HtmlSaysWhenItLeavesRowsOut) {
  const Table table{table_columns({"arm"}), std::vector<TableRow>(1001, {"NF4"})};
  const std::string source = table_as_html(table).source();
  EXPECT_EQ(std::ranges::count(source, '\n'), 1000);
  EXPECT_TRUE(contains(source, "These are the first 1000 of 1001."));
}

/// The characters of `syntax` in the text that no backslash escapes, in order.
std::string unescaped_syntax(std::string_view text, std::string_view syntax) {
  std::string found;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (contains(syntax, text.substr(at, 1))) {
      found += text[at];
    }
  }
  return found;
}

Table table_full_of(const std::string& text) {
  return {table_columns({text}, {"n"}), {{text, "1"}}, text, {text}};
}

RC_GTEST_PROP(TableWriters, UsersTextStaysText, ()) {
  const std::string text = testing_markup::awkward_text();
  const Table table = table_full_of(text);
  const Table harmless = table_full_of("x");

  const std::string terminal = table_on_wide_terminal(table);
  RC_ASSERT(std::ranges::count(terminal, '\n') == 4);
  RC_ASSERT(printable(terminal) == terminal);

  const char* markdown = "|\n<>[]*`$~";
  RC_ASSERT(unescaped_syntax(table_as_markdown(table), markdown) ==
            unescaped_syntax(table_as_markdown(harmless), markdown));
  const char* latex = "%#$_^~";
  const std::string written = table_as_latex(table);
  // A long text takes more lines, but each row keeps its two cells.
  RC_ASSERT(unescaped_syntax(written, latex).empty());
  for (const std::string& line : split(written, '\n'))
    RC_ASSERT(unescaped_syntax(line, "&") == (line.ends_with(" \\\\") ? "&" : ""));
  RC_ASSERT(!contains(written, "\\input"));
  RC_ASSERT(unescaped_syntax(written, "{").size() == unescaped_syntax(written, "}").size());

  const auto html = testing_markup::read_elements(table_as_html(table).source());
  RC_ASSERT(html.size() == testing_markup::read_elements(table_as_html(harmless).source()).size());
  RC_ASSERT(std::ranges::find(html, "td", &testing_markup::Element::tag)->text ==
            replace_all(text, "\x1b", "\uFFFD"));
}

Session session_with_one_pair() {
  Session session;
  session.sensor.kind = "nvml";
  session.plan.arms = {{.label = "FP16"}, {.label = "NF4"}};
  session.arms = {{.arm = "FP16"}, {.arm = "NF4"}};
  session.results = {{.arm = "FP16", .joules_per_token = Joules(2)},
                     {.arm = "NF4",
                      .joules_per_token = Joules(1.5),
                      .comparison = {.delta_percent = -25},
                      .flags = {std::string(kWithheld)}}};
  session.results[1].wall.edit().delta_percent = 4;
  return session;
}

TEST(SummaryTable, MarksARowThatIsNotTrustedInWords) {
  const Table table = summary_table(session_with_one_pair());
  EXPECT_EQ(table.rows.at(0).back(), "");
  EXPECT_EQ(table.rows.at(1).back(), "untrusted");
}

TEST(ArmsTable, EveryMediumShowsTheWallTheDoubtAndTheSinglePair) {
  for (const Medium medium : {Medium::terminal, Medium::page}) {
    Table table = arms_tables(session_with_one_pair(), medium).at(0);
    for (TableRow& row : table.rows) std::erase(row, "");
    EXPECT_EQ(table.rows, (std::vector<TableRow>{
                              {"FP16", "1*", "2.00", "baseline"},
                              {"NF4", "1*", "1.50", "-25.0%", "+4.0%", "not trusted"},
                          }));
    EXPECT_EQ(table.notes.size(), 1U);
  }
}

}  // namespace
}  // namespace ecocompute
