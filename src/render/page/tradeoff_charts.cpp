#include "render/page/tradeoff_charts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "render/chart/canvas.hpp"
#include "render/numbers.hpp"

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
    chart.marks.push_back(
        {at, result_symbol(*named->result),
         located.size() <= kMostMarksWithTips ? change_tip(*named) : "",
         few && with_intervals ? plotted_interval(*named->result) : std::nullopt});
    if (few) chart.labels.push_back({{at}, named->name});
  }
  return chart;
}

/// Gives the chart two axes of changes that hold its marks, their intervals and `also_x`.
void fit_change_axes(Chart& chart, std::string x_title, std::string y_title, double also_x = 0) {
  Extent across{also_x, also_x};
  Extent up;
  for (const Mark& mark : chart.marks) {
    across.add(mark.at.x);
    up.add(mark.at.y);
    if (mark.interval) up.add(*mark.interval);
  }
  chart.x = Axis::changes(across, std::move(x_title));
  chart.y = Axis::changes(up, std::move(y_title));
}

Chart relative_power_chart(const NamedResults& results, const std::string& baseline) {
  Chart chart = scatter_chart(results, false, [](const Measurement& result) {
    // Under load the speeds follow the requests, so they explain nothing about the energy.
    const auto time = result.serving ? std::nullopt : time_ratio(result);
    if (!time) return std::optional<Point>();
    const double energy = 1 + (plotted_change(result) / 100);
    return std::optional(Point{percent_change(*time), percent_change(energy / *time)});
  });
  if (chart.empty()) return chart;
  chart.title = "Power against time";
  chart.caption = fmt::format("Both against {}, in the {} with a speed.", baseline,
                              format_count(chart.marks.size(), "comparison"));
  fit_change_axes(chart, "Time per token", "Power");
  add_break_even(chart, [](double time) {
    return time > -100 ? percent_change(1 / (1 + (time / 100))) : kEdge;
  });
  return chart;
}

Chart perplexity_chart(const NamedResults& results, Quantity quantity, const std::string& baseline,
                       std::optional<double> limit) {
  Chart chart = scatter_chart(results, true, [](const Measurement& result) {
    const auto& perplexity = result.comparison.perplexity_delta_percent;
    if (!perplexity || result.has_flag(kSuspectPerplexity)) return std::optional<Point>();
    return std::optional(Point{*perplexity, plotted_change(result)});
  });
  if (chart.empty()) return chart;
  const bool energy = quantity == Quantity::energy;
  chart.title = energy ? "Energy against perplexity" : "Time against perplexity";
  chart.caption = fmt::format("Both against {}; down and left is better.", baseline);
  fit_change_axes(chart, "Perplexity (higher is worse)", quantity_title(quantity),
                  limit.value_or(0));
  if (energy) chart.areas.push_back({area_up_to({kEdge, 0}), "saving", "less energy"});
  if (limit) chart.lines.push_back({vertical_at(*limit), "crossover", "your limit on perplexity"});
  if (!chart.labels.empty()) chart.labels.push_back({{Point{0, 0}}, baseline});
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
  if (session.sensor.present()) {
    label += fmt::format(": {} J", format_figure(result.joules_per_token));
    chart.lines.push_back({{{0, corner.y}, corner, foot}, "edge"});
    chart.marks.push_back({corner, result_symbol(result), label});
  } else {
    // Only the time was measured, so the mark stays on its axis.
    if (!session.is_baseline(result))
      label += fmt::format(" saves below {}×", format_figure(corner.y));
    chart.lines.push_back({{corner, foot}, "edge"});
    chart.marks.push_back({foot, result_symbol(result), format_figure(corner.x) + " ms per token"});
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
  Chart chart{.title = "Power against time",
              .caption = measured ? "Each rectangle's area is the energy of one token."
                                  : "Time was measured. Power was not: it may lie at any height.",
              .x = Axis::amounts(times, "Milliseconds per token"),
              .y = Axis::amounts(powers, measured ? "Watts"
                                                  : "Power, as a multiple of " +
                                                        session.plan.baseline().label + "'s"),
              .mark_scale = kLargeMarks};
  const double energy = corners[0].first.x * corners[0].first.y;
  add_break_even(chart, [&](double time) { return time > 0 ? energy / time : kEdge; });
  for (const auto& [corner, result] : corners) add_rectangle(chart, session, *result, corner);
  return chart;
}

Blocks why_section(Chart power, Chart quality) {
  if (power.empty() && quality.empty()) return {};
  const char* heading = quality.empty() ? "Why" : "Why, and at what price";
  return section(
      "why", heading,
      "Energy is power times time. Drawing less power saves nothing if each token then "
      "takes much longer.",
      html(R"(<div class="pair">)") + std::move(power) + std::move(quality) + html("</div>"));
}

}  // namespace

Blocks tradeoff_section(const Session& session) {
  return why_section(
      absolute_power_chart(session),
      perplexity_chart(compared_arms(session), measured_quantity(session),
                       session.plan.baseline().label, session.plan.max_perplexity_increase));
}

Blocks tradeoff_section(const NamedResults& results, const std::string& baseline) {
  return why_section(relative_power_chart(results, baseline),
                     perplexity_chart(results, Quantity::energy, baseline, {}));
}

}  // namespace ecocompute::page
