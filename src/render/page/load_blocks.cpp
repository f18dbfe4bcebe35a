#include "render/page/load_blocks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "render/load_text.hpp"
#include "render/numbers.hpp"
#include "render/page/layout.hpp"
#include "render/page/plot.hpp"
#include "stats/decision.hpp"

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
  /// It has no bound once a queue grows, and would flatten the rest of the chart.
  bool is_latency = false;
  bool is_change = false;
};

struct LoadPoint {
  double x = 0;
  double y = 0;
  const Measurement* result = nullptr;
};

using ArmLine = std::vector<LoadPoint>;

Tone tone_under_load(const Measurement& result) {
  if (verdict_of(result) == EnergyVerdict::uncertain) return Tone::plain;
  return verdict_of(result) == EnergyVerdict::saves ? Tone::saves : Tone::costs;
}

Axis axis_for(const Dimension& side, const std::vector<ArmLine>& lines,
              double LoadPoint::* coordinate) {
  Extent all;
  Extent settled;
  for (const ArmLine& line : lines) {
    for (const LoadPoint& point : line) {
      all.add(point.*coordinate);
      if (!point.result->is_saturated()) settled.add(point.*coordinate);
      if (side.is_change && point.result->comparison.confidence_interval)
        all.add(*point.result->comparison.confidence_interval);
    }
  }
  if (side.is_change) return Axis::changes(all, side.title);
  double most = all.high;
  if (side.is_latency && settled.high > 0) most = std::min(most, 2 * settled.high);
  return Axis::amounts({0, kRoomAtTheEnds * std::max(most, side.limit.value_or(0))}, side.title);
}

void draw_arm(Plot& plot, const ArmLine& line, const char* style, const Dimension& across,
              const Dimension& up, Key& key) {
  std::vector<Point> points;
  for (const auto& [x, y, result] : line) {
    const Mark mark{.shape = result->is_saturated() || result->is_withheld() ? Mark::Shape::doubtful
                                                                             : Mark::Shape::own,
                    .tone = tone_under_load(*result),
                    .single = result->n == 1};
    if (const auto& interval = result->comparison.confidence_interval; interval && up.is_change) {
      plot.add_line({plot.at(x, interval->low), plot.at(x, interval->high)}, "interval plain");
    }
    plot.add_mark(points.emplace_back(plot.at(x, y)), mark,
                  dotted({result->arm, level_text(load_level(*result)),
                          across.is_latency ? format_figure(x) + " ms" : "",
                          up.is_change ? with_minus_signs(format_change(
                                             y, result->comparison.confidence_interval))
                                       : format_figure(y) + (up.is_latency ? " ms" : " J"),
                          load_remarks(*result)}));
    key.add(mark);
  }
  plot.add_line(points, style);
  std::ranges::reverse(points);
  plot.add_label(points, line.front().result->arm);
  key.add_line(style, line.front().result->arm.c_str());
}

Markup load_chart(const Session& session, const Caption& caption, const Dimension& across,
                  const Dimension& up, Key& key) {
  std::vector<ArmLine> lines(session.plan.arms.size());
  for (std::size_t arm = 0; arm < lines.size(); ++arm) {
    for (const Measurement* result : session.results_for_arm(arm)) {
      const auto x = across.of(*result);
      const auto y = up.of(*result);
      if (x && y) lines[arm].push_back({*x, *y, result});
    }
  }
  if (std::ranges::all_of(lines, &ArmLine::empty)) return {};
  if (across.limit || up.limit) key.add_line("crossover", "your limit");
  return figure(caption, Span::half, [&](double width) {
    Plot plot(width, kLoadChartHeight, axis_for(across, lines, &LoadPoint::x),
              axis_for(up, lines, &LoadPoint::y));
    const Box& area = plot.area();
    const Point limit = plot.at(across.limit.value_or(0), up.limit.value_or(0));
    if (up.is_change) plot.shade(draw_box({area.left, limit.y, area.right, area.bottom}, "saving"));
    if (across.limit) plot.add_line({{limit.x, area.top}, {limit.x, area.bottom}}, "crossover");
    if (up.limit) plot.add_line({{area.left, limit.y}, {area.right, limit.y}}, "crossover");
    for (std::size_t arm = 0; arm < lines.size(); ++arm) {
      const char* style = kArmStyles.at(arm == 0 ? 0 : 1 + ((arm - 1) % (kArmStyles.size() - 1)));
      if (!lines[arm].empty()) draw_arm(plot, lines[arm], style, across, up, key);
    }
    return plot.finish();
  });
}

}  // namespace

Markup load_charts(const Session& session) {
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
  Key key;
  Markup figures = load_chart(
      session, {"Energy per request against load", "The idle time between requests is included."},
      load, energy, key);
  figures += load_chart(
      session, {"The change against load", "With 95% intervals; none where an arm is saturated."},
      load, change, key);
  figures +=
      load_chart(session, {"Latency against load: the first token", off_scale}, load, ttft, key);
  figures +=
      load_chart(session, {"Latency against load: each further token", off_scale}, load, tpot, key);
  figures += load_chart(
      session, {"Energy against latency", "A mark for each level; down and left is better."},
      plan.max_ttft_ms && !plan.max_tpot_ms ? ttft : tpot, energy, key);
  return charts(Span::half, figures, key);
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
