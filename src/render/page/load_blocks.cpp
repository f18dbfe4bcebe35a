#include "render/page/load_blocks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "render/load_text.hpp"
#include "render/numbers.hpp"
#include "render/page/result_marks.hpp"

namespace ecocompute::page {
namespace {

constexpr double kLoadChartHeight = 290;
constexpr double kRoomAtTheEnds = 1.15;
constexpr std::array kArmStyles{"arm base", "arm", "arm dashed", "arm dotted"};

/// What a chart shows along one side.
struct Dimension {
  std::string title;
  std::function<std::optional<double>(const Measurement&)> of;
  std::optional<double> limit;
  /// Latency grows without bound once requests queue up, so its axis is cut short. Otherwise one
  /// saturated level would flatten the rest of the chart.
  bool is_latency = false;
  bool is_change = false;
};

Axis load_axis(const Session& session, const Dimension& side, const Dimension& other_side) {
  Extent all;
  Extent settled;
  for (const Measurement& result : session.results) {
    const auto value = side.of(result);
    if (!value || !other_side.of(result)) continue;
    all.add(*value);
    if (!result.is_saturated()) settled.add(*value);
    if (side.is_change && result.comparison.confidence_interval)
      all.add(*result.comparison.confidence_interval);
  }
  if (side.is_change) return Axis::changes(all, side.title);
  double most = all.high;
  if (side.is_latency && settled.high > 0) most = std::min(most, 2 * settled.high);
  return Axis::amounts({0, kRoomAtTheEnds * std::max(most, side.limit.value_or(0))}, side.title);
}

Mark level_mark(const Measurement& result, Point at, const Dimension& across, const Dimension& up) {
  const auto interval = up.is_change ? result.comparison.confidence_interval : std::nullopt;
  const std::string figure = up.is_change ? with_minus_signs(format_change(at.y, interval))
                                          : format_figure(at.y) + (up.is_latency ? " ms" : " J");
  return {
      at, result_symbol(result),
      dotted({result.arm, level_text(load_level(result)),
              across.is_latency ? format_figure(at.x) + " ms" : "", figure, load_remarks(result)}),
      interval};
}

/// A line for each arm, through a mark for each of its levels.
Chart load_chart(const Session& session, std::string title, std::string caption,
                 const Dimension& across, const Dimension& up) {
  Chart chart{.title = std::move(title),
              .caption = std::move(caption),
              .height = kLoadChartHeight,
              .x = load_axis(session, across, up),
              .y = load_axis(session, up, across)};
  for (std::size_t arm = 0; arm < session.plan.arms.size(); ++arm) {
    std::vector<Point> points;
    for (const Measurement* result : session.results_for_arm(arm)) {
      const auto x = across.of(*result);
      const auto y = up.of(*result);
      if (!x || !y) continue;
      points.push_back({*x, *y});
      chart.marks.push_back(level_mark(*result, points.back(), across, up));
    }
    if (points.empty()) continue;
    const std::string& label = session.plan.arms[arm].label;
    const char* style = kArmStyles.at(arm == 0 ? 0 : 1 + ((arm - 1) % (kArmStyles.size() - 1)));
    chart.lines.push_back({points, style, label});
    std::ranges::reverse(points);
    chart.labels.push_back({points, label});
  }
  if (chart.empty()) return chart;
  if (up.is_change) chart.areas.push_back({area_up_to({kEdge, 0}), "saving"});
  if (across.limit) chart.lines.push_back({vertical_at(*across.limit), "crossover", "your limit"});
  if (up.limit) chart.lines.push_back({horizontal_at(*up.limit), "crossover", "your limit"});
  return chart;
}

}  // namespace

Blocks load_charts(const Session& session) {
  const Plan& plan = session.plan;
  const Dimension load{plan.rates.empty() ? "Requests at once" : "Requests a second",
                       [](const Measurement& result) { return load_level(result).amount(); }};
  const Dimension energy{"Joules per request", [](const Measurement& result) {
                           const auto joules = result.joules_per_request();
                           return joules ? std::optional(joules->value()) : std::nullopt;
                         }};
  const Dimension change{
      .title = "Energy, against " + plan.baseline().label,
      .of = [](const Measurement& result) { return result.comparison.delta_percent; },
      .is_change = true};
  const Dimension ttft{
      fmt::format("Time to first token, p{:g}, ms", plan.percentile),
      [](const Measurement& result) { return result.serving->ttft_at_percentile_ms; },
      plan.max_ttft_ms, true};
  const Dimension tpot{
      fmt::format("Time per output token, p{:g}, ms", plan.percentile),
      [](const Measurement& result) { return result.serving->tpot_at_percentile_ms; },
      plan.max_tpot_ms, true};
  const char* off_scale = "A saturated level may lie beyond the edge.";
  return std::vector{
      load_chart(session, "Energy per request against load",
                 "The idle time between requests is included.", load, energy),
      load_chart(session, "The change against load",
                 "With 95% intervals; none where an arm is saturated.", load, change),
      load_chart(session, "Latency against load: the first token", off_scale, load, ttft),
      load_chart(session, "Latency against load: each further token", off_scale, load, tpot),
      load_chart(session, "Energy against latency",
                 "A mark for each level; down and left is better.",
                 plan.max_ttft_ms && !plan.max_tpot_ms ? ttft : tpot, energy)};
}

Markup load_tiles(const Session& session) {
  Markup tiles;
  const bool alone = session.plan.arms.size() == 1;
  for (std::size_t arm = alone ? 0 : 1; arm < session.plan.arms.size(); ++arm) {
    const auto& capacity = session.capacity[arm].level;
    // The headline has the first arm's sentence.
    const std::string text =
        (arm > 1 ? load_sentence(session, arm) : "") + load_caveats(session, arm);
    tiles += tile(session.plan.arms[arm].label + "'s capacity",
                  capacity ? fmt::to_string(capacity->amount()) : "None",
                  session.plan.rates.empty() ? "requests at once" : "requests a second",
                  Tone::plain, text);
  }
  return tiles;
}

}  // namespace ecocompute::page
