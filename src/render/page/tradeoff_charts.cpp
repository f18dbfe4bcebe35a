#include "render/page/tradeoff_charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/decision.hpp"
#include "analysis/frontier.hpp"
#include "render/chart/canvas.hpp"
#include "render/numbers.hpp"
#include "render/quality_table.hpp"

namespace ecocompute::page {
namespace {

constexpr std::size_t kMostNamedMarks = 12;
/// With more, a pointer could not pick one out, and their tips would be most of the file.
constexpr std::size_t kMostMarksWithTips = 300;
constexpr double kRoomForLabels = 1.4;

/// Adds the line where energy equals the baseline's, as `power_at` each time, and tints what lies
/// below it.
void add_break_even(Chart& chart, const auto& power_at) {
  constexpr int kSteps = 120;
  Line saving{{{kEdge, -kEdge}, {-kEdge, -kEdge}}, "saving", "less energy"};
  Line even{{}, "even", "same energy as the baseline"};
  for (int step = 0; step <= kSteps; ++step) {
    const double time = chart.x.value_at(static_cast<double>(step) / kSteps);
    const Point point = saving.points.emplace_back(Point{time, power_at(time)});
    if (chart.y.shows(point.y)) even.points.push_back(point);
  }
  chart.areas.push_back(std::move(saving));
  chart.lines.push_back(std::move(even));
}

/// Marks each result at the point that `locate` gives for it, if any. A few results are named too,
/// and get their intervals if y is their change.
Chart scatter_chart(const NamedResults& results, bool with_intervals, const auto& locate) {
  std::vector<std::pair<Point, const NamedResult*>> located;
  for (const NamedResult& named : results) {
    if (const std::optional<Point> at = locate(*named.result)) located.emplace_back(*at, &named);
  }
  const bool few = located.size() <= kMostNamedMarks;
  Chart chart{.mark_scale = few ? kLargeMarks : kSmallMarks};
  for (const auto& [at, named] : located) {
    chart.marks.push_back({at,
                           result_symbol(*named->result),
                           located.size() <= kMostMarksWithTips ? change_tip(*named) : "",
                           few && with_intervals ? plotted_interval(*named->result) : std::nullopt,
                           {named->arm}});
    if (few) chart.labels.push_back({{at}, named->name});
  }
  return chart;
}

struct ChartExtents {
  Extent across;
  Extent up;
};

/// What the axes must hold: the marks, their intervals and the lines.
ChartExtents extents_in(const Chart& chart) {
  ChartExtents extents;
  for (const Mark& mark : chart.marks) {
    extents.across.add(mark.at.x);
    extents.up.add(mark.at.y);
    if (mark.interval) extents.up.add(*mark.interval);
  }
  for (const Line& line : chart.lines) {
    for (const Point& point : line.points) extents.across.add(point.x);
  }
  return extents;
}

Chart relative_power_chart(const NamedResults& results, const std::string& baseline) {
  Chart chart = scatter_chart(results, false, [](const Measurement& result) {
    // Under load the speeds follow the requests, so they explain nothing about the energy.
    const auto time = result.serving ? std::nullopt : time_ratio(result);
    if (!time) return std::optional<Point>();
    const double energy = as_ratio(result.comparison.delta_percent.value());
    return std::optional(Point{percent_change(*time), percent_change(energy / *time)});
  });
  if (chart.empty()) return chart;
  chart.title = "Power against time";
  chart.caption = fmt::format("Both are changes from {}, in the {} with a known speed.", baseline,
                              format_count(chart.marks.size(), "comparison"));
  const auto [times, powers] = extents_in(chart);
  chart.x = Axis::changes(times, "Time per token against " + baseline);
  chart.y = Axis::changes(powers, "Power against " + baseline);
  add_break_even(
      chart, [](double time) { return time > -100 ? percent_change(1 / as_ratio(time)) : kEdge; });
  return chart;
}

/// Gives a chart of cost against loss its title, its axes and the limit that the gate applies.
void frame_quality_chart(Chart& chart, bool by_divergence, Quantity quantity,
                         const std::string& y_title, const std::string& baseline,
                         const QualityLimits& limits) {
  const Loss most = most_loss(limits);
  const char* loss = by_divergence ? "divergence" : "perplexity";
  if (const auto limit = by_divergence ? most.kl_divergence : most.perplexity_percent) {
    chart.lines.push_back(
        {vertical_at(*limit), "crossover",
         fmt::format("the {} on {}", limits.are_set() ? "limit" : "ceiling", loss)});
  }
  const bool energy = quantity == Quantity::energy;
  chart.title = fmt::format("{} against {}", energy ? "Energy" : "Time", loss);
  auto [losses, costs] = extents_in(chart);
  // Labels need room above the highest mark, or the baseline, and below the lowest.
  costs.add(0);
  const double room = std::pow((100 + costs.high) / std::max(100 + costs.low, 1.0), 0.05);
  costs = {((100 + costs.low) / room) - 100, ((100 + costs.high) * room) - 100};
  chart.x = by_divergence ? Axis::divergences(losses)
                          : Axis::changes(losses, "Change in perplexity (higher is worse)");
  chart.y = Axis::changes(costs, change_axis_title(y_title, baseline));
  if (energy) chart.areas.push_back({area_up_to({kEdge, 0}), "saving", "less energy"});
}

std::string name_with_method(const std::string& name, const Measurement& result) {
  const DivergenceMethod method = result.comparison.divergence->method;
  return method == DivergenceMethod::exact ? name : fmt::format("{} ({})", name, name_of(method));
}

std::string quality_chart_caption(const std::string& baseline) {
  return fmt::format("Both are measured against {}. Lower and further left is better.", baseline);
}

/// Results of many models, of which none can beat another.
Chart quality_scatter(NamedResults results, bool by_divergence, const std::string& baseline) {
  const auto loss_in = [&](const Measurement& result) {
    if (by_divergence) return result.comparison.divergence->kl_divergence;
    return result.has_flag(kSuspectPerplexity) ? std::nullopt
                                               : result.comparison.perplexity_delta_percent;
  };
  std::erase_if(results, [&](const NamedResult& named) { return !loss_in(*named.result); });
  if (results.empty()) return {};
  for (NamedResult& named : results) {
    if (by_divergence) named.name = name_with_method(named.name, *named.result);
  }
  Chart chart = scatter_chart(results, true, [&](const Measurement& result) {
    return std::optional(Point{*loss_in(result), plotted_change(result)});
  });
  chart.caption = quality_chart_caption(baseline);
  frame_quality_chart(chart, by_divergence, Quantity::energy,
                      quantity_title(Quantity::energy, results), baseline, {});
  if (!chart.labels.empty()) chart.labels.push_back({{Point{0, 0}}, baseline});
  return chart;
}

Mark trade_off_mark(const TradeOff& arm, bool by_divergence) {
  const Measurement& result = *arm.result;
  const std::string loss = by_divergence
                               ? "KL divergence " + divergence_cell(*result.comparison.divergence)
                               : "perplexity " + format_percent(arm.loss);
  Symbol symbol = result_symbol(result);
  // The symbol's tone is that of the card, which the wall may not share.
  if (result.wall) symbol.tone = verdict_tone(result);
  return {{arm.loss, arm.cost},
          symbol,
          fmt::format("{}: {}, n = {}; {}", result.arm,
                      with_minus_signs(format_change(arm.cost, arm.cost_interval)), result.n,
                      with_minus_signs(loss)),
          arm.cost_interval,
          {result.arm}};
}

/// One session's arms, with a line through those that nothing beats.
Chart frontier_chart(const Session& session) {
  const Frontier frontier = find_frontier(session);
  if (frontier.arms.empty()) return {};
  Chart chart{.caption = quality_chart_caption(session.plan.baseline().label),
              .mark_scale = kLargeMarks};
  Line unbeaten{{},
                "frontier",
                fmt::format("{} no other arm is better on both axes", kUnbeatenMark),
                /*faint=*/true};
  for (const TradeOff& arm : frontier.arms) {
    const Point at{arm.loss, arm.cost};
    if (arm.unbeaten) unbeaten.points.push_back(at);
    const std::string name = arm.result->arm + (arm.unbeaten ? kUnbeatenMark : "");
    Label label{{at},
                frontier.by_divergence ? name_with_method(name, *arm.result) : name,
                /*may_cross_lines=*/true};
    if (const auto& interval = arm.loss_interval) {
      chart.lines.push_back({.points = {{interval->low, at.y}, {interval->high, at.y}},
                             .style = "interval plain",
                             .arm = {arm.result->arm}});
      label.places.push_back({interval->high, at.y});
    }
    const bool is_pick = !session.best.empty() && session.best.front() == arm.result->arm;
    chart.labels.insert(is_pick ? chart.labels.begin() : chart.labels.end(), std::move(label));
    chart.marks.push_back(session.is_baseline(*arm.result)
                              ? Mark{at,
                                     result_symbol(*arm.result),
                                     arm.result->arm + ": the baseline",
                                     {},
                                     {arm.result->arm}}
                              : trade_off_mark(arm, frontier.by_divergence));
  }
  chart.lines.insert(chart.lines.begin(), std::move(unbeaten));
  frame_quality_chart(chart, frontier.by_divergence, measured_quantity(session),
                      cost_title(session), session.plan.baseline().label,
                      quality_limits(session.plan));
  return chart;
}

/// An arm is a rectangle whose area is its energy per token. This is its top right corner: the
/// milliseconds per token, and the watts or, without a sensor, the multiple of the baseline's power
/// at which the arm breaks even.
std::optional<Point> energy_corner(const Session& session, const Measurement& result) {
  const auto time = session.is_baseline(result) ? 1 : time_ratio(result);
  if (!(result.tokens_per_s > 0) || !time) return std::nullopt;
  const double milliseconds = 1000 / *result.tokens_per_s;
  if (!session.sensor.present()) return Point{milliseconds, 1 / *time};
  if (!result.watts || !result.joules_per_token) return std::nullopt;
  return Point{milliseconds, *result.watts};
}

void add_rectangle(Chart& chart, const Session& session, const Measurement& result, Point corner) {
  std::string label = shortened(result.arm, 110);
  const Point foot{corner.x, 0};
  const ArmStyle arm{result.arm};
  if (session.sensor.present()) {
    label += fmt::format(": {} J", format_figure(result.joules_per_token));
    chart.lines.push_back({.points = {{0, corner.y}, corner, foot}, .style = "edge", .arm = arm});
    chart.marks.push_back({corner, result_symbol(result), label, {}, arm});
  } else {
    // Only the time was measured, so the mark stays on its axis.
    if (!session.is_baseline(result))
      label += fmt::format(" saves below {}×", format_figure(corner.y));
    chart.lines.push_back({.points = {corner, foot}, .style = "edge", .arm = arm});
    chart.marks.push_back(
        {foot, result_symbol(result), format_figure(corner.x) + " ms per token", {}, arm});
  }
  const Point to_the_right{corner.x + chart.x.value_at(0.02), corner.y};
  const Point below{corner.x, corner.y - chart.y.value_at(0.065)};
  chart.labels.push_back({{corner, to_the_right, below}, label});
}

Chart absolute_power_chart(const Session& session) {
  std::vector<std::pair<Point, const Measurement*>> corners;
  Extent times;
  Extent powers;
  for (const Measurement& result : session.results_at(LoadLevel())) {
    const auto corner = energy_corner(session, result);
    if (!corner) continue;
    corners.emplace_back(*corner, &result);
    times.add(kRoomForLabels * corner->x);
    powers.add(kRoomForLabels * corner->y);
  }
  if (corners.size() < 2 || !session.is_baseline(*corners[0].second)) return {};
  const bool measured = session.sensor.present();
  Chart chart{
      .title = "Power against time",
      .caption =
          measured
              ? "Each rectangle's area is the energy of one token."
              : "Power was not measured. An arm saves energy if it stays under the dashed curve.",
      .x = Axis::amounts(times, "Milliseconds per token"),
      .y = Axis::amounts(
          powers, measured ? "Power in watts"
                           : "Power, as a multiple of " + session.plan.baseline().label + "'s"),
      .mark_scale = kLargeMarks};
  const double energy = corners[0].first.x * corners[0].first.y;
  add_break_even(chart, [&](double time) { return time > 0 ? energy / time : kEdge; });
  for (const auto& [corner, result] : corners) add_rectangle(chart, session, *result, corner);
  return chart;
}

Blocks why_section(Chart power, Blocks quality) {
  if (power.empty() && quality.empty()) return {};
  const char* heading = quality.empty() ? "Power and time" : "Power, time and quality";
  return section(
      "why", heading,
      "Energy is power times time. A format that draws less power saves nothing if each token then "
      "takes much longer.",
      html(R"(<div class="pair">)") + std::move(power) + std::move(quality) + html("</div>"));
}

}  // namespace

Blocks tradeoff_section(const Session& session) {
  return why_section(absolute_power_chart(session), frontier_chart(session));
}

Blocks tradeoff_section(const NamedResults& results, const std::string& baseline) {
  return why_section(relative_power_chart(results, baseline),
                     Blocks(quality_scatter(results, /*by_divergence=*/true, baseline)) +
                         quality_scatter(results, /*by_divergence=*/false, baseline));
}

}  // namespace ecocompute::page
