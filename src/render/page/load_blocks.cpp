#include "render/page/load_blocks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "analysis/missing_results.hpp"
#include "render/numbers.hpp"
#include "render/page/result_charts.hpp"
#include "render/text/session.hpp"

namespace ecocompute::page {
namespace {

constexpr double kLoadChartHeight = 290;

/// What a chart shows along one side.
struct Dimension {
  std::string title;
  std::function<std::optional<double>(const Measurement&)> of;
  std::optional<double> limit;
  bool is_latency = false;
  bool is_change = false;
  /// The axis of load spans every level, so that all the charts against load share it.
  bool is_load = false;
};

Axis load_axis(const Session& session, const Dimension& side, const Dimension& other_side) {
  Extent all;
  for (const Measurement& result : session.results) {
    const auto value = side.of(result);
    if (!value || (!side.is_load && !other_side.of(result))) continue;
    all.add(*value);
    if (side.is_change && result.comparison.confidence_interval)
      all.add(*result.comparison.confidence_interval);
  }
  if (side.is_change) return Axis::changes(all, side.title);
  if (side.limit) all.add(*side.limit);
  Axis axis = Axis::magnitudes(all, side.title);
  if (side.is_load && session.plan.rates.empty()) axis.keep_ticks_whole();
  return axis;
}

Mark level_mark(const Measurement& result, Point at, const Dimension& across, const Dimension& up) {
  const auto interval = up.is_change ? result.comparison.confidence_interval : std::nullopt;
  const std::string figure = up.is_change ? with_minus_signs(format_change(at.y, interval))
                                          : format_figure(at.y) + (up.is_latency ? " ms" : " J");
  return {
      at,
      result_symbol(result),
      dotted({result.arm, level_text(load_level(result)),
              across.is_latency ? format_figure(at.x) + " ms" : "", figure, load_remarks(result)}),
      interval,
      {result.arm}};
}

/// A line for each arm, through a mark for each of its levels.
Chart load_chart(const Session& session, std::string title, std::string caption,
                 const Dimension& across, const Dimension& up) {
  Chart chart{.title = std::move(title),
              .caption = std::move(caption),
              .height = kLoadChartHeight,
              .x = load_axis(session, across, up),
              .y = load_axis(session, up, across),
              .doubt_meaning = "the server fell behind, or in doubt"};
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
    chart.lines.push_back({.points = points, .style = "series", .meaning = label, .arm = {label}});
    std::ranges::reverse(points);
    chart.labels.push_back({points, label});
  }
  if (chart.empty()) return chart;
  if (up.is_change) chart.areas.push_back({area_up_to({kEdge, 0}), "saving", "less energy"});
  if (across.limit)
    chart.lines.push_back({vertical_at(*across.limit), "crossover", "the latency limit"});
  if (up.limit) chart.lines.push_back({horizontal_at(*up.limit), "crossover", "the latency limit"});
  return chart;
}

/// Why the arm has figures at no level, which is not the same as keeping up at none.
std::optional<MissingResult> why_never_served(const Session& session, std::size_t arm) {
  const std::vector<const Measurement*> results = session.results_for_arm(arm);
  const auto ran = [](const Measurement* result) { return result->serving->requests > 0; };
  if (results.empty() || std::ranges::any_of(results, ran)) return std::nullopt;
  return why_no_figures(session, *results.front());
}

}  // namespace

Blocks load_charts(const Session& session) {
  const Plan& plan = session.plan;
  const Dimension load{.title = plan.rates.empty() ? "Concurrent requests" : "Requests per second",
                       .of = [](const Measurement& result) { return load_level(result).amount(); },
                       .is_load = true};
  const Dimension energy{"Joules per request", [](const Measurement& result) {
                           const auto joules = result.joules_per_request();
                           return joules ? std::optional(joules->value()) : std::nullopt;
                         }};
  const Dimension change{
      .title = "Energy per token against " + plan.baseline().label,
      .of = [](const Measurement& result) { return result.comparison.delta_percent; },
      .is_change = true};
  const Dimension ttft{
      fmt::format("Time to first token in ms (p{:g})", plan.percentile),
      [](const Measurement& result) { return result.serving->ttft_at_percentile_ms; },
      plan.max_ttft_ms, true};
  const Dimension tpot{
      fmt::format("Time per output token in ms (p{:g})", plan.percentile),
      [](const Measurement& result) { return result.serving->tpot_at_percentile_ms; },
      plan.max_tpot_ms, true};
  const std::string percentile =
      fmt::format("{:g}% of the requests took this long or less.", plan.percentile);
  return std::vector{
      load_chart(session, "Energy per request against load",
                 "The idle time between requests is included.", load, energy),
      load_chart(session, "The change against load",
                 "There is no change to show where a server could not keep up.", load, change),
      load_chart(session, "Latency against load: the first token", percentile, load, ttft),
      load_chart(session, "Latency against load: each further token", percentile, load, tpot),
      load_chart(session, "Energy against latency",
                 "Each mark is one level of load. Lower and further left is better.",
                 plan.max_ttft_ms && !plan.max_tpot_ms ? ttft : tpot, energy)};
}

Markup load_tiles(const Session& session) {
  Markup tiles;
  const Plan& plan = session.plan;
  for (std::size_t arm = 0; arm < plan.arms.size(); ++arm) {
    if (const auto missing = why_never_served(session, arm)) {
      const std::string& label = plan.arms[arm].label;
      tiles += tile(label, "No result", "", Tone::plain,
                    fmt::format("{} has no result, because {}.", label, missing->cause));
      continue;
    }
    const auto& capacity = session.capacity[arm].level;
    std::string text = plan.has_limits() ? "This is the highest load at which it met the limits."
                                         : "This is the highest load that it kept up with.";
    if (capacity == plan.levels().back()) text += " No higher load was measured.";
    if (!capacity)
      text = plan.has_limits() ? "It met the limits at none of the loads."
                               : "It kept up with none of the loads.";
    if (session.capacity[arm].doubt) text += " Its figures are in doubt.";
    // The headline has the sentence of the first arm after the baseline.
    if (arm > 1) text += " " + load_sentence(session, arm);
    if (arm > 0 || plan.arms.size() == 1) text += load_caveats(session, arm);
    const char* unit = plan.rates.empty() ? "concurrent requests" : "requests per second";
    tiles += tile(plan.arms[arm].label, capacity ? fmt::to_string(capacity->amount()) : "None",
                  capacity ? unit : "", Tone::plain, text);
  }
  return tiles;
}

}  // namespace ecocompute::page
