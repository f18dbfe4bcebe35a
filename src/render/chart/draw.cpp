#include "render/chart/draw.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <tuple>

namespace ecocompute::page {
namespace {

constexpr double kLeftTickGap = 28;
constexpr double kLabelGap = 3;
constexpr double kLineOfText = 15;
constexpr double kAxisTitleHeight = 26;
constexpr double kPeriodNamesHeight = 26;
constexpr double kBottomAxisHeight = 40;
/// Marks with the same symbol that are within this many pixels look like one, so one is drawn.
constexpr double kSameSpot = 2;
/// Only a damaged file holds a larger figure.
constexpr double kLargestLabelled = 1e6;
/// In a narrower chart, a lane's words stand above it instead of beside it.
constexpr double kLeastWidthForColumns = 600;

/// The rectangle that a chart's axes span, which turns its points into pixels.
struct PlotArea : Box {
  const Chart* chart = nullptr;

  double x(double value) const { return std::lerp(left, right, chart->x.share(value)); }
  double y(double value) const { return std::lerp(bottom, top, chart->y.share(value)); }
  Point at(Point point) const { return {x(point.x), y(point.y)}; }

  /// The direction in which the point lies off the scales, or nothing if it lies on both.
  std::optional<Point> way_out(Point point) const {
    const int across = chart->x.beyond(point.x);
    const int up = chart->lanes.empty() ? chart->y.beyond(point.y) : 0;
    if (across == 0 && up == 0) return std::nullopt;
    return Point{static_cast<double>(across), static_cast<double>(up)};
  }

  std::vector<Point> along(std::vector<Point> points) const {
    for (Point& point : points) point = at(point);
    return points;
  }

  std::vector<Tick> bottom_ticks() const {
    return chart->x.ticks(width(), chart->x.shows_changes() ? 62 : 46);
  }
  std::vector<Tick> left_ticks() const { return chart->y.ticks(height(), kLeftTickGap); }
};

void draw_areas(Canvas& canvas, const PlotArea& area) {
  for (const Line& shaded : area.chart->areas) canvas.line(area.along(shaded.points), shaded.style);
}

/// Draws the labels and the title under the horizontal axis.
void draw_bottom_axis(Canvas& canvas, const PlotArea& area, double width) {
  const auto span_of_text = [&](double x, const std::string& text) {
    const double half = std::min(text_width(text), width) / 2;
    const double middle = std::clamp(x, half, width - half);
    return Interval{middle - half, middle + half};
  };
  const auto draw = [&](Interval span, double y, const std::string& text) {
    canvas.text({(span.low + span.high) / 2, y}, text, "tick middle");
  };
  // A label at the edge is moved inwards, where it may meet its neighbour.
  std::vector<Interval> taken;
  for (const Tick& tick : area.bottom_ticks()) {
    const Interval span = span_of_text(area.x(tick.value), tick.label);
    const auto meets = [&](Interval other) {
      return span.low < other.high + kLabelGap && other.low < span.high + kLabelGap;
    };
    if (std::ranges::none_of(taken, meets))
      draw(taken.emplace_back(span), area.bottom + 16, tick.label);
  }
  const std::string title = shortened(area.chart->x.title(), width);
  draw(span_of_text((area.left + area.right) / 2, title), area.bottom + 34, title);
}

void draw_axes(Canvas& canvas, const PlotArea& area, double width) {
  canvas.text({0, 13}, shortened(area.chart->y.title(), width), "tick");
  canvas.line(area.along(horizontal_at(-kEdge)), "grid");
  for (const Tick& tick : area.left_ticks()) {
    canvas.line(area.along(horizontal_at(tick.value)), tick.value == 0 ? "zero" : "grid");
    canvas.text({area.left - 6, area.y(tick.value) + 4}, tick.label, "tick end");
  }
  for (const Tick& tick : area.bottom_ticks()) {
    const double x = area.x(tick.value);
    const bool zero = tick.value == 0 && area.chart->x.shows_changes();
    canvas.line({{x, zero ? area.top : area.bottom}, {x, area.bottom + 4}}, "zero");
  }
  draw_bottom_axis(canvas, area, width);
}

/// Draws a bar over each period, and its name above that or, where names would meet, a line higher.
void draw_periods(Canvas& canvas, const PlotArea& area) {
  std::vector<Box> names;
  for (const auto& [name, stretch, emphasized] : area.chart->periods) {
    const double left = area.x(stretch.low);
    const double right = area.x(stretch.high);
    canvas.box({left + 0.5, area.top - 4, std::max(right - 0.5, left + 1.5), area.top},
               emphasized ? "phase chief" : "phase");
    for (const double end : {stretch.low, stretch.high})
      canvas.line(area.along(vertical_at(end)), "grid");
    const double half = (text_width(name) / 2) + 2;
    const double x = std::min((left + right) / 2, area.right - half + 4);
    for (const double y : {area.top - 9, area.top - 23}) {
      const Box box{x - half, y - kTextHeight, x + half, y};
      if (std::ranges::any_of(names, [&](const Box& other) { return other.overlaps(box); }))
        continue;
      canvas.text({x, y}, name, emphasized ? "name middle" : "tick middle");
      names.push_back(box);
      break;
    }
  }
}

/// Where a text may stand beside a point, best first.
std::array<Box, 8> boxes_beside(Point point, double width) {
  constexpr double kClear = 10;
  const auto box = [&](double dx, double dy) {
    return Box{point.x + dx, point.y + dy, point.x + dx + width, point.y + dy + kTextHeight};
  };
  const double above = -kClear - kTextHeight;
  const double level = -kTextHeight / 2;
  return {box(kClear, level),          box(-width / 2, above), box(4, above),
          box(-kClear - width, level), box(-width - 4, above), box(-width / 2, kClear),
          box(-width - 4, kClear),     box(4, kClear)};
}

/// Remembers what has been drawn in an area, and puts labels where there is nothing yet.
class LabelPlacer {
 public:
  explicit LabelPlacer(const PlotArea& area) : area_(area) {
    if (area.chart->y.shows_changes())
      lines_.push_back({area.left, area.y(0), area.right, area.y(0)});
    if (area.chart->x.shows_changes())
      lines_.push_back({area.x(0), area.top, area.x(0), area.bottom});
  }

  void avoid(Point at, double reach) { taken_.push_back(around(at, reach)); }

  void avoid(const std::vector<Point>& line) {
    for (std::size_t i = 1; i < line.size(); ++i) {
      const Point from = line[i - 1];
      const Point to = line[i];
      const int steps = 1 + static_cast<int>(std::hypot(to.x - from.x, to.y - from.y) / 6);
      for (int step = 0; step <= steps; ++step) {
        const double share = static_cast<double>(step) / steps;
        lines_.push_back(
            around({std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)}, 1));
      }
    }
  }

  void draw(Canvas& canvas, const Label& label) {
    if (!try_drawing(canvas, label, lines_) && label.may_cross_lines)
      try_drawing(canvas, label, {});
  }

 private:
  static Box around(Point at, double reach) {
    return {at.x - reach, at.y - reach, at.x + reach, at.y + reach};
  }

  bool try_drawing(Canvas& canvas, const Label& label, const std::vector<Box>& lines) {
    const std::string text = shortened(label.text, 0.7 * area_.width());
    for (const Point point : area_.along(label.places)) {
      for (const Box& box : boxes_beside(point, text_width(text))) {
        const bool inside = box.left >= area_.left + 2 && box.right <= area_.right &&
                            box.top >= area_.top && box.bottom <= area_.bottom - 2;
        const Box padded{box.left - 2, box.top - 2, box.right + 2, box.bottom + 2};
        const auto is_in_the_way = [&](const Box& other) { return other.overlaps(padded); };
        if (!inside || std::ranges::any_of(taken_, is_in_the_way) ||
            std::ranges::any_of(lines, is_in_the_way))
          continue;
        taken_.push_back(padded);
        canvas.text({(box.left + box.right) / 2, box.bottom - 2}, text, "label");
        return true;
      }
    }
    return false;
  }

  PlotArea area_;
  /// Marks and labels, and the points along lines.
  std::vector<Box> taken_;
  std::vector<Box> lines_;
};

void draw_interval(Canvas& canvas, const Mark& mark, const PlotArea& area, LabelPlacer& labels) {
  const std::vector<Point> ends{{mark.at.x, mark.interval->low}, {mark.at.x, mark.interval->high}};
  const std::string colour = mark.arm.colour ? colour_style(mark) : "plain";
  canvas.line(area.along(ends), "interval " + colour);
  labels.avoid(area.along(ends));
  for (const Point end : ends) {
    if (const auto way = area.way_out(end)) canvas.arrowhead(area.at(end), *way, colour);
  }
}

void draw_marks(Canvas& canvas, const PlotArea& area, LabelPlacer& labels) {
  const Chart& chart = *area.chart;
  std::vector<Label> values_off_scale;
  // A mark that would hide behind an equal one is left out, which bounds the drawing's size.
  std::set<std::tuple<long, long, Symbol, std::optional<int>>> marked;
  for (const Mark& mark : chart.marks) {
    const Point at = area.at(mark.at);
    if (!marked
             .emplace(std::lround(at.x / kSameSpot), std::lround(at.y / kSameSpot), mark.symbol,
                      mark.arm.colour)
             .second)
      continue;
    if (const auto way = area.way_out(mark.at)) {
      canvas.arrowhead(at, *way, colour_style(mark), mark.tip);
      const double value = way->y != 0 ? mark.at.y : mark.at.x;
      if (std::abs(value) < kLargestLabelled)
        values_off_scale.push_back({{mark.at}, (way->y != 0 ? chart.y : chart.x).label(value)});
    } else {
      canvas.symbol(at, mark, chart.mark_scale);
    }
    labels.avoid(at, 1.5 * kMarkRadius * chart.mark_scale);
  }
  for (const Label& label : values_off_scale) labels.draw(canvas, label);
}

double draw_plot(Canvas& canvas, const Chart& chart, double width) {
  const double top = kAxisTitleHeight + (chart.periods.empty() ? 0 : kPeriodNamesHeight);
  PlotArea area{{0, top, width - 4, chart.height - kBottomAxisHeight}, &chart};
  for (const Tick& tick : area.left_ticks())
    area.left = std::max(area.left, text_width(tick.label) + 6);
  draw_areas(canvas, area);
  draw_periods(canvas, area);
  draw_axes(canvas, area, width);

  LabelPlacer labels(area);
  for (const Line& line : chart.lines) {
    const std::vector<Point> pixels = area.along(line.points);
    canvas.line(pixels, line_style(line));
    if (!line.faint) labels.avoid(pixels);
  }
  for (const Mark& mark : chart.marks) {
    if (mark.interval) draw_interval(canvas, mark, area, labels);
  }
  draw_marks(canvas, area, labels);
  for (const Label& label : chart.labels) labels.draw(canvas, label);
  return chart.height;
}

void draw_lane_interval(Canvas& canvas, const Mark& mark, const PlotArea& area, double y) {
  const auto [low, high] = *mark.interval;
  if (!area.way_out({low, 0}) && !area.way_out({high, 0})) {
    canvas.whiskers(area.x(low), area.x(high), y, colour_style(mark));
    return;
  }
  canvas.line({{area.x(low), y}, {area.x(high), y}}, "interval " + colour_style(mark));
  for (const double end : {low, high}) {
    if (const auto way = area.way_out({end, 0}))
      canvas.arrowhead({area.x(end), y}, *way, colour_style(mark));
  }
}

/// Marks step aside for each other while the lane has room; then they overlap, and one that would
/// hide behind an equal one is left out.
void draw_lane_marks(Canvas& canvas, const Lane& lane, const PlotArea& area) {
  constexpr double kStep = 1.7 * kMarkRadius;
  const int levels = (2 * static_cast<int>(((area.height() / 2) - kMarkRadius - 1) / kStep)) + 1;
  std::vector<double> last_x(static_cast<std::size_t>(levels), -HUGE_VAL);
  std::map<Symbol, double> last_of_kind;
  for (const Mark& mark : lane.marks) {
    const Symbol& symbol = mark.symbol;
    const double x = area.x(mark.at.x);
    auto level = std::ranges::find_if(last_x, [&](double last) { return x - last >= kStep; });
    if (level == last_x.end()) {
      const auto equal = last_of_kind.find(symbol);
      if (equal != last_of_kind.end() && x - equal->second < 1) continue;
      level = std::ranges::min_element(last_x);
    }
    *level = last_of_kind[symbol] = x;
    const long index = level - last_x.begin();
    const long steps_from_middle = index % 2 == 0 ? index / 2 : -(index + 1) / 2;
    const double y = area.middle_y() + (kStep * static_cast<double>(steps_from_middle));
    if (mark.interval) draw_lane_interval(canvas, mark, area, y);
    if (const auto way = area.way_out(mark.at)) {
      canvas.arrowhead({x, y}, *way, colour_style(mark), mark.tip);
    } else {
      canvas.symbol({x, y}, mark, area.chart->mark_scale);
    }
  }
}

double draw_lanes(Canvas& canvas, const Chart& chart, double width) {
  const bool words_above = width < kLeastWidthForColumns;
  PlotArea area{{0, 22, width, 22}, &chart};
  for (const Lane& lane : chart.lanes) {
    if (words_above) break;
    area.left = std::max(area.left, std::min(text_width(lane.name) + 20, 0.4 * width));
    area.right = std::min(area.right, width - text_width(lane.summary) - 20);
  }
  const double zero = area.x(0);
  if (zero - 8 > text_width(chart.below_zero))
    canvas.text({zero - 8, 13}, chart.below_zero, "tick end");
  if (width - zero - 8 > text_width(chart.above_zero))
    canvas.text({zero + 8, 13}, chart.above_zero, "tick");

  const double usual_height = chart.lanes.size() <= 4 && !words_above ? 44 : 24;
  for (const Lane& lane : chart.lanes) {
    // A name gets a line of its own before it is shortened.
    const bool name_apart =
        words_above && text_width(lane.name) + text_width(lane.summary) + 10 > width;
    area.top = area.bottom + (words_above ? 22 : 0) + (name_apart ? kLineOfText : 0);
    area.bottom = area.top + (lane.marks.size() > 12 ? 38 : usual_height);
    draw_areas(canvas, area);
    canvas.line({{area.left, area.middle_y()}, {area.right, area.middle_y()}}, "grid");
    for (const Tick& tick : area.bottom_ticks())
      canvas.line(area.along(vertical_at(tick.value)), tick.value == 0 ? "zero" : "grid");
    const double y = words_above ? area.top - 5 : area.middle_y() + 4;
    canvas.text({0, name_apart ? y - kLineOfText : y},
                shortened(lane.name, words_above ? width : area.left - 16), "name");
    canvas.text({width, y}, lane.summary, "tick end");
    draw_lane_marks(canvas, lane, area);
  }
  draw_bottom_axis(canvas, area, width);
  return area.bottom + kBottomAxisHeight;
}

constexpr double kBarPitch = 24;
constexpr double kBarGroupGap = 14;

double bar_group_height(const BarGroup& group) {
  return 20 + (kBarPitch * static_cast<double>(group.bars.size()));
}

/// `figures_width` is the room for the figures on the right, which all groups share so that their
/// bars line up.
void draw_bar_group(Canvas& canvas, const BarGroup& group, double width, double figures_width) {
  Extent values;
  double left = 0;
  if (group.limit) values.add(*group.limit);
  for (const Lane& bar : group.bars) {
    const Mark& end = bar.marks.at(0);
    values.add(end.at.x);
    if (end.interval) values.add(*end.interval);
    left = std::max(left, std::min(text_width(bar.name) + 8, 0.3 * width));
  }
  const Chart scale{.x = Axis::amounts(values, "")};
  const PlotArea area{{left, 20, width - figures_width, bar_group_height(group)}, &scale};
  canvas.text({0, 13}, shortened(group.title, width), "tick");
  double y = area.top + (kBarPitch / 2);
  for (const Lane& bar : group.bars) {
    const Mark& end = bar.marks[0];
    const bool doubted = end.symbol.shape == Symbol::Shape::doubtful;
    canvas.text({0, y + 4}, shortened(bar.name, left - 7), "name");
    canvas.box({left, y - 8, area.x(end.at.x), y + 8},
               "bar " + colour_style(end) + (doubted ? " single" : ""));
    if (end.interval) draw_lane_interval(canvas, {.interval = end.interval}, area, y);
    canvas.text({area.right + 8, y + 4}, shortened(bar.summary, figures_width - 7), "name");
    y += kBarPitch;
  }
  canvas.line(area.along(vertical_at(0)), "zero");
  if (group.limit) canvas.line(area.along(vertical_at(*group.limit)), "crossover");
}

/// The groups stand in two columns where there is room.
double draw_bar_groups(Canvas& canvas, const Chart& chart, double width) {
  constexpr double kGutter = 32;
  const std::size_t columns = width < kLeastWidthForColumns ? 1 : 2;
  const double each = columns == 1 ? width : (width - kGutter) / 2;
  double figures_width = 0;
  for (const BarGroup& group : chart.bar_groups) {
    for (const Lane& bar : group.bars)
      figures_width = std::max(figures_width, std::min(text_width(bar.summary) + 8, 0.5 * each));
  }
  double top = 0;
  double bottom = -kBarGroupGap;
  for (std::size_t at = 0; at < chart.bar_groups.size(); ++at) {
    if (at % columns == 0) top = bottom + kBarGroupGap;
    canvas.begin_group({static_cast<double>(at % columns) * (each + kGutter), top});
    draw_bar_group(canvas, chart.bar_groups[at], each, figures_width);
    canvas.end_group();
    bottom = std::max(bottom, top + bar_group_height(chart.bar_groups[at]));
  }
  return bottom + 6;
}

}  // namespace

double draw_chart(Canvas& canvas, const Chart& chart, double width) {
  if (!chart.bar_groups.empty()) return draw_bar_groups(canvas, chart, width);
  return chart.lanes.empty() ? draw_plot(canvas, chart, width) : draw_lanes(canvas, chart, width);
}

}  // namespace ecocompute::page
