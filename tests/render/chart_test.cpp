// A chart's SVG, the charts of a page, and the symbol that a measurement gets.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>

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
          .lines = {{{{1, -20}, {9, 30}}, "arm", text}},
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

/// The places and the words of what is drawn in the first element with this tag, without styles.
std::vector<std::string> drawing_within(const std::string& source, const std::string& tag) {
  const std::size_t start = source.find("<" + tag + " ");
  const std::size_t end = source.find("</" + tag + ">") + tag.size() + 3;
  std::vector<std::string> pieces;
  for (Element& element : read_elements(source.substr(start, end - start))) {
    if (element.tag == tag) continue;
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
  RC_ASSERT(drawing_within(on_page, "svg").size() > 10U);
  RC_ASSERT(drawing_within(on_page, "svg") == drawing_within(alone, "g"));

  const auto known = split("svg desc title g rect path polyline text", ' ');
  for (const Element& element : read_elements(alone)) {
    RC_ASSERT(std::ranges::count(known, element.tag) == 1);
    RC_ASSERT(!element.attributes.contains("class"));
  }
}

TEST(ChartSvg, AFileSpellsOutItsColours) {
  auto elements = read_elements(chart_as_svg(lane_named("NF4")));
  const auto mark =
      std::ranges::find(elements, "NF4: −12.0% (−15.0 to −9.0), n = 3", &Element::text);
  ASSERT_NE(mark, elements.end());
  // The tip is the child of its mark.
  EXPECT_EQ(std::prev(mark)->attributes["fill"], "#0a62ad");
  EXPECT_EQ(std::ranges::find(elements, "text", &Element::tag)->attributes["font-weight"], "bold");
}

TEST(ChartSvg, TheKeyExplainsWhatIsDrawnOnce) {
  Chart chart = plot_of_everything("NF4");
  chart.lines.push_back(chart.lines[0]);
  const std::vector<std::string> texts = texts_in_svg(chart);
  EXPECT_EQ(std::vector(texts.end() - 5, texts.end()),
            (std::vector<std::string>{"measured by you", "hollow: n = 1", "NF4", "less energy",
                                      "95% interval"}));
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
