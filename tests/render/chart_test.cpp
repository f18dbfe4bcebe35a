// A chart's SVG, the charts of a page, and the symbol that a measurement gets.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "render/chart/svg.hpp"
#include "render/page/layout.hpp"
#include "render/page/result_charts.hpp"
#include "support/markup.hpp"

namespace ecocompute::page {
namespace {

using testing_markup::Element;
using testing_markup::read_elements;

/// A chart with one of everything, and `text` wherever a user's name can stand.
Chart plot_of_everything(const std::string& text) {
  return {.title = text,
          .caption = text,
          .x = Axis::amounts({0, 10}, text),
          .y = Axis::changes({-20, 30}, text),
          .areas = {{area_up_to({kEdge, 0}), "saving", "less energy"}},
          .lines = {{{{1, -20}, {9, 30}}, "series", text}},
          .marks = {{{5, 10}, {.tone = Tone::costs, .single = true}, text, Interval{5, 15}}},
          .labels = {{{Point{5, 10}}, text}},
          .periods = {{text, {2, 4}}}};
}

Measurement change_by(double percent, std::optional<Interval> interval, Origin origin) {
  return {.n = interval ? 3 : 1,
          .comparison = {.delta_percent = percent, .confidence_interval = interval},
          .source = {.origin = origin}};
}

Chart lane_named(const std::string& name) {
  const Measurement result = change_by(-12, Interval{-15, -9}, Origin::measured);
  return interval_chart({{&result, name, name}}, Quantity::energy, name);
}

/// The places and the words of the drawing that lies between `open` and `close`, without styles and
/// tooltips.
std::vector<std::string> drawing_within(const std::string& source, const std::string& open,
                                        const std::string& close) {
  const std::size_t start = source.find(open);
  const std::size_t end = source.find(close, start) + close.size();
  std::vector<std::string> pieces;
  for (Element& element : read_elements(source.substr(start, end - start))) {
    if (is_one_of(element.tag, {"svg", "g", "title"})) continue;
    std::string& piece = pieces.emplace_back(element.tag + " " + element.text);
    for (const char* name : {"x", "y", "width", "height", "points", "d"})
      piece += " " + element.attributes[name];
  }
  return pieces;
}

std::vector<std::string> texts_in_svg(const Chart& chart) {
  std::vector<std::string> texts;
  for (const Element& element : read_elements(chart_as_svg(chart))) {
    if (element.tag == "text") texts.push_back(element.text);
  }
  return texts;
}

RC_GTEST_PROP(ChartSvg, IsTheSameInlineAndAloneAndKeepsNamesAsText, ()) {
  const std::string text = testing_markup::awkward_text().substr(0, 60);
  const Chart chart = *rc::gen::arbitrary<bool>() ? plot_of_everything(text) : lane_named(text);
  const std::string on_page = charts_as_html({&chart, 1}).source();
  const std::string alone = chart_as_svg(chart);
  const auto narrow = drawing_within(on_page, R"(<svg viewBox="0 0 340 )", "</svg>");
  RC_ASSERT(narrow.size() > 8U);
  RC_ASSERT(narrow == drawing_within(alone, "<g ", "</g>"));

  const auto known = split("svg desc g rect path polyline text", ' ');
  for (const Element& element : read_elements(alone)) {
    RC_ASSERT(std::ranges::count(known, element.tag) == 1);
    RC_ASSERT(!element.attributes.contains("class"));
  }
}

long count_in(const std::string& source, std::string_view part) {
  long count = 0;
  for (std::size_t at = 0; (at = source.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

TEST(ChartSvg, AFileSpellsOutItsColoursAndHasNoTitle) {
  Chart chart = lane_named("NF4");
  chart.title = chart.caption = "Yours";
  const std::string source = chart_as_svg(chart);
  EXPECT_TRUE(contains(source, R"(fill="#0a62ad")"));
  EXPECT_TRUE(contains(source, "Energy per token against NF4"));
  EXPECT_FALSE(contains(lower(source), "you"));
}

TEST(ChartSvg, WhatIsOffTheScaleIsAnArrowheadWithItsValue) {
  Chart chart{.x = Axis::amounts({0, 10}, "load"), .y = Axis::amounts({0, 3000}, "ms")};
  chart.marks = {{{2, 3000}}, {{4, 5417}}, {{8, 8449}}, {.at = {1, 500}, .interval = {{1, 4000}}}};
  const std::string source = charts_as_html({&chart, 1}).source();
  // The page has a wide and a narrow drawing, and the key has one more arrowhead.
  EXPECT_EQ(count_in(source, R"(class="mark )"), 2 * 2);
  EXPECT_EQ(count_in(source, R"(class="beyond )"), (2 * 3) + 1);
  const std::vector<std::string> texts = texts_in_svg(chart);
  for (const char* words : {"5417", "8449", "off the scale"})
    EXPECT_EQ(std::ranges::count(texts, words), 1) << words;

  const Measurement absurd = change_by(1e7, Interval{-100, 1e8}, Origin::measured);
  const std::string lanes = chart_as_svg(interval_chart({{&absurd}}, Quantity::energy, "FP16"));
  EXPECT_TRUE(contains(lanes, "off the scale"));
}

RC_GTEST_PROP(ChartAxis, OfMagnitudesHoldsEveryValueAndKeepsThemApart, ()) {
  const double least = *rc::gen::inRange(1, 500) / 10.0;
  const double most = least * *rc::gen::inRange(2, 100'000);
  const Axis axis = Axis::magnitudes({least, most}, "ms");
  RC_ASSERT(axis.shows(least) && axis.shows(most));
  RC_ASSERT(axis.share(2 * least) - axis.share(least) > 0.04);
  RC_ASSERT(axis.ticks(220, 28).size() >= 2U);
}

TEST(ChartSvg, ComparisonsInDoubtAreCountedForNeitherSide) {
  Measurement doubted = change_by(40, std::nullopt, Origin::published);
  doubted.add_flag("host_bound");
  const Measurement trusted = change_by(-20, std::nullopt, Origin::published);
  const Chart chart =
      spread_chart({{&doubted, "", "AWQ"}, {&doubted, "", "NF4"}, {&trusted, "", "NF4"}},
                   Quantity::energy, "FP16");
  EXPECT_EQ(chart.lanes.at(0).summary, "1 in doubt");
  EXPECT_EQ(chart.lanes.at(1).summary, "saved in 1 of 1, and 1 in doubt");
  EXPECT_EQ(result_symbol(doubted).tone, Tone::plain);
}

TEST(PageBlocks, AnArmHasOneColourOfItsOwnInEveryChart) {
  const auto colours = [](const std::vector<std::string>& arms) {
    Chart lines;
    Chart marks;
    for (const std::string& arm : arms) {
      lines.lines.push_back({.style = "series", .arm = {arm}});
      marks.marks.insert(marks.marks.begin(), {.arm = {arm}});
    }
    Page page{.body = Blocks(lines) + marks};
    page.body.colour_arms();
    const std::vector<Chart> charts = page_charts(page);
    std::map<std::string, int> found;
    for (const Line& line : charts[0].lines) found[line.arm.label] = line.arm.colour.value();
    for (const Mark& mark : charts[1].marks) EXPECT_EQ(mark.arm.colour, found[mark.arm.label]);
    return found;
  };
  using Colours = std::map<std::string, int>;
  EXPECT_EQ(colours({"FP16", "Q8_0", "Q4_0", "NF4", "mine"}),
            (Colours{{"FP16", 0}, {"Q4_0", 1}, {"Q8_0", 2}, {"NF4", 3}, {"mine", 4}}));
  EXPECT_EQ(colours({"Q8_0", "Q4_0"}), (Colours{{"Q4_0", 1}, {"Q8_0", 2}}));
}

TEST(ChartSvg, TheKeyExplainsWhatIsDrawnOnce) {
  Chart chart = plot_of_everything("NF4");
  chart.lines.push_back(chart.lines[0]);
  const std::vector<std::string> texts = texts_in_svg(chart);
  EXPECT_EQ(std::vector(texts.end() - 4, texts.end()),
            (std::vector<std::string>{"hollow: a single run", "NF4", "less energy",
                                      "95% confidence interval"}));
}

TEST(ChartSvg, ImpossibleFiguresStayWithinTheAxes) {
  Chart chart = plot_of_everything("NF4");
  for (const double value : {1e308, -1e308, kEdge, std::nan("")})
    chart.marks.push_back({{value, value}, {}, "", Interval{value, value}});
  const std::string source = chart_as_svg(chart);
  for (const char* word : {"nan", "inf", "e+"}) EXPECT_FALSE(contains(source, word)) << word;
}

TEST(PageBlocks, ChartsAreFoundInsideSectionsAndNamedApart) {
  const Page page{.body =
                      section("a", "A", {},
                              lane_named("NF4") + Chart() +
                                  folded("More", std::vector{plot_of_everything("Q4_0, repeat 1"),
                                                             lane_named("INT8")}))};
  std::vector<std::string> names;
  for (const Chart& chart : page_charts(page)) names.push_back(chart.name);
  EXPECT_EQ(names,
            (std::vector<std::string>{"energy-per-token", "q4-0-repeat-1", "energy-per-token-2"}));
}

TEST(PageBlocks, ASectionWithNothingToShowIsLeftOut) {
  EXPECT_TRUE(
      section("a", "A", "Lead", folded("More", Chart() + Table{table_columns({"arm"})})).empty());
}

TEST(ResultSymbol, ColourNeverClaimsMoreThanTheSession) {
  const auto tone = [](const Measurement& result) { return result_symbol(result).tone; };
  Measurement result = change_by(-12, Interval{-15, -9}, Origin::measured);
  EXPECT_EQ(tone(result), Tone::saves);
  result.add_flag(kWithheld);
  EXPECT_EQ(result_symbol(result), (Symbol{Symbol::Shape::doubtful, Tone::plain}));
  EXPECT_EQ(tone(change_by(-12, Interval{-25, 1}, Origin::measured)), Tone::plain);
  EXPECT_EQ(tone(change_by(-12, std::nullopt, Origin::measured)), Tone::plain);
  EXPECT_EQ(tone(change_by(12, std::nullopt, Origin::published)), Tone::costs);
}

}  // namespace
}  // namespace ecocompute::page
