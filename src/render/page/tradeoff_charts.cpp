#include "render/page/tradeoff_charts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "render/numbers.hpp"
#include "render/page/layout.hpp"
#include "render/page/plot.hpp"

namespace ecocompute::page {
namespace {

constexpr double kTradeoffHeight = 310;
constexpr std::size_t kMostNamedMarks = 12;
/// With more, a pointer could not pick one out, and their tips would be most of the file.
constexpr std::size_t kMostMarksWithTips = 300;
constexpr double kRoomForLabels = 1.4;

/// Draws where energy equals the baseline's, as `power_at` each time, and tints what lies below.
void draw_break_even(Plot& plot, const Axis& times, const auto& power_at) {
  constexpr int kSteps = 120;
  const Box& area = plot.area();
  std::vector<Point> outline{{area.right, area.bottom}, {area.left, area.bottom}};
  std::vector<Point> curve;
  for (int step = 0; step <= kSteps; ++step) {
    const double time = times.value_at(static_cast<double>(step) / kSteps);
    const Point point = outline.emplace_back(plot.at(time, power_at(time)));
    if (point.y > area.top && point.y < area.bottom) curve.push_back(point);
  }
  plot.shade(draw_line(outline, "saving"));
  plot.add_line(curve, "even");
}

void add_break_even(Key& key) {
  key.add_line("even", "same energy as the baseline");
  key.add_area("saving", "less energy");
}

struct Spot {
  double x = 0;
  double y = 0;
  const Comparison* comparison = nullptr;
};

void draw_spots(Plot& plot, const std::vector<Spot>& spots, Key& key) {
  const bool few = spots.size() <= kMostNamedMarks;
  for (const auto& [x, y, comparison] : spots) {
    const std::string tip = spots.size() <= kMostMarksWithTips ? comparison->tip() : "";
    plot.add_mark(plot.at(x, y), comparison->mark, tip, few ? 1.15 : 0.9);
    if (few) plot.add_label({plot.at(x, y)}, comparison->name);
    key.add(comparison->mark);
  }
}

void draw_intervals(Plot& plot, const std::vector<Spot>& spots, Key& key) {
  for (const Spot& spot : spots) {
    const auto& interval = spot.comparison->interval;
    if (!interval) continue;
    plot.add_line({plot.at(spot.x, interval->low), plot.at(spot.x, interval->high)},
                  "interval plain");
    key.add_line("interval plain", "95% interval");
  }
}

std::pair<Axis, Axis> axes_around(const std::vector<Spot>& spots, const std::string& across,
                                  const std::string& up) {
  Extent xs;
  Extent ys;
  for (const Spot& spot : spots) {
    xs.add(spot.x);
    ys.add(spot.y);
  }
  return {Axis::changes(xs, across), Axis::changes(ys, up)};
}

Markup relative_power_figure(const Comparisons& comparisons, const std::string& baseline,
                             Key& key) {
  std::vector<Spot> spots;
  for (const Comparison& each : comparisons) {
    if (!each.time_ratio) continue;
    const double power_ratio = (1 + (each.percent / 100)) / *each.time_ratio;
    spots.push_back({percent_change(*each.time_ratio), percent_change(power_ratio), &each});
  }
  if (spots.empty()) return {};
  add_break_even(key);
  const auto axes = axes_around(spots, "Time per token", "Power");
  const Caption caption{"Power against time",
                        fmt::format("Both against {}, in the {} with a speed.", baseline,
                                    format_count(spots.size(), "comparison"))};
  return figure(caption, Span::half, [&](double width) {
    Plot plot(width, kTradeoffHeight, axes.first, axes.second);
    draw_break_even(plot, axes.first, [](double time) {
      return time > -100 ? percent_change(1 / (1 + (time / 100))) : HUGE_VAL;
    });
    draw_spots(plot, spots, key);
    return plot.finish();
  });
}

Markup perplexity_figure(const Comparisons& comparisons, Quantity quantity,
                         const std::string& baseline, std::optional<double> limit, Key& key) {
  std::vector<Spot> spots;
  for (const Comparison& each : comparisons) {
    if (each.perplexity_percent) spots.push_back({*each.perplexity_percent, each.percent, &each});
  }
  if (spots.empty()) return {};
  std::vector<Spot> in_view = spots;
  in_view.push_back({limit.value_or(0), 0});
  const bool few = spots.size() <= kMostNamedMarks;
  for (const Spot& spot : spots) {
    const auto& interval = spot.comparison->interval;
    if (few && interval) in_view.insert(in_view.end(), {{0, interval->low}, {0, interval->high}});
  }
  const auto axes = axes_around(in_view, "Perplexity (higher is worse)", title_of(quantity));
  const bool energy = quantity == Quantity::energy;
  if (energy) key.add_area("saving", "less energy");
  if (limit) key.add_line("crossover", "your limit on perplexity");
  const Caption caption{energy ? "Energy against perplexity" : "Time against perplexity",
                        fmt::format("Both against {}; down and left is better.", baseline)};
  return figure(caption, Span::half, [&](double width) {
    Plot plot(width, kTradeoffHeight, axes.first, axes.second);
    const Box& area = plot.area();
    if (energy)
      plot.shade(draw_box({area.left, plot.at(0, 0).y, area.right, area.bottom}, "saving"));
    if (limit) {
      const double x = plot.at(*limit, 0).x;
      plot.add_line({{x, area.top}, {x, area.bottom}}, "crossover");
    }
    if (few) draw_intervals(plot, spots, key);
    draw_spots(plot, spots, key);
    if (few) plot.add_label({plot.at(0, 0)}, baseline);
    return plot.finish();
  });
}

/// An arm as a rectangle whose area is its energy per token.
struct Block {
  double milliseconds = 0;
  /// Watts; without a sensor, the multiple of the baseline's power at which it breaks even.
  double power = 0;
  std::string label;
  Mark mark;
};

/// The baseline comes first; none if it has no result.
std::vector<Block> blocks_of(const Session& session) {
  const Measurement& baseline = session.results.front();
  if (!(baseline.tokens_per_s > 0) || (session.sensor.present() && !baseline.watts)) return {};
  std::vector<Block> blocks;
  for (const Measurement& result : session.results_at(LoadLevel())) {
    const auto time_ratio = session.is_baseline(result) ? 1 : result.comparison.timing->time_ratio;
    if (!(result.tokens_per_s > 0) || !(time_ratio > 0)) continue;
    const auto compared = comparison_of(session, result);
    Block block{.milliseconds = 1000 / *result.tokens_per_s,
                .label = shortened(result.arm, 110),
                .mark = compared ? compared->mark : Mark{.single = result.n == 1}};
    if (!session.sensor.present()) {
      block.power = 1 / *time_ratio;
      if (compared) block.label += fmt::format(" saves below {}×", format_figure(block.power));
    } else if (result.watts && result.joules_per_token) {
      block.power = *result.watts;
      block.label += fmt::format(": {} J", format_figure(result.joules_per_token->value()));
    } else {
      continue;
    }
    blocks.push_back(std::move(block));
  }
  return blocks;
}

void draw_block(Plot& plot, const Block& block, bool power_is_measured, Key& key) {
  const Point corner = plot.at(block.milliseconds, block.power);
  const Point foot{corner.x, plot.area().bottom};
  if (power_is_measured) {
    plot.add_line({{plot.area().left, corner.y}, corner, foot}, "edge");
    plot.add_mark(corner, block.mark, block.label, 1.15);
  } else {
    plot.add_line({corner, foot}, "edge");
    plot.add_mark(foot, block.mark, format_figure(block.milliseconds) + " ms per token", 1.15);
  }
  key.add(block.mark);
  plot.add_label({corner, {corner.x + 8, corner.y}, {corner.x, corner.y + 16}}, block.label);
}

Markup block_figure(const Session& session, Key& key) {
  const std::vector<Block> blocks = blocks_of(session);
  if (blocks.size() < 2) return {};
  Extent times;
  Extent powers;
  for (const Block& block : blocks) {
    times.add(kRoomForLabels * block.milliseconds);
    powers.add(kRoomForLabels * block.power);
  }
  const bool measured = session.sensor.present();
  const Axis across = Axis::amounts(times, "Milliseconds per token");
  const Axis up = Axis::amounts(
      powers,
      measured ? "Watts" : "Power, as a multiple of " + session.plan.baseline().label + "'s");
  add_break_even(key);
  const Caption caption{"Power against time",
                        measured ? "Each rectangle's area is the energy of one token."
                                 : "Time was measured. Power was not: it may lie at any height."};
  return figure(caption, Span::half, [&](double width) {
    Plot plot(width, kTradeoffHeight, across, up);
    const double energy = blocks[0].milliseconds * blocks[0].power;
    draw_break_even(plot, across, [&](double time) { return time > 0 ? energy / time : HUGE_VAL; });
    for (const Block& block : blocks) draw_block(plot, block, measured, key);
    return plot.finish();
  });
}

Markup tradeoff_section(const Markup& power, const Key& power_key, const Markup& quality,
                        const Key& quality_key) {
  if (power.empty() && quality.empty()) return {};
  return section("why", quality.empty() ? "Why" : "Why, and at what price",
                 "Energy is power times time. Drawing less power saves nothing if each token then "
                 "takes much longer.",
                 html(R"(<div class="pair">{}{}</div>)", charts(Span::half, power, power_key),
                      charts(Span::half, quality, quality_key)));
}

}  // namespace

Markup tradeoffs_of(const Session& session) {
  Key power_key;
  Key quality_key;
  const Markup power = block_figure(session, power_key);
  const Markup quality = perplexity_figure(comparisons_of(session), quantity_of(session),
                                           session.plan.baseline().label,
                                           session.plan.max_perplexity_increase, quality_key);
  return tradeoff_section(power, power_key, quality, quality_key);
}

Markup tradeoffs_of(const Comparisons& comparisons, const std::string& baseline) {
  Key power_key;
  Key quality_key;
  const Markup power = relative_power_figure(comparisons, baseline, power_key);
  const Markup quality =
      perplexity_figure(comparisons, Quantity::energy, baseline, {}, quality_key);
  return tradeoff_section(power, power_key, quality, quality_key);
}

}  // namespace ecocompute::page
