// A chart as data, for every output that draws one. It begins with the axis, which maps a value to
// its position along one side of the chart.
#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace ecocompute::page {

/// The span of the finite values added so far.
struct Extent {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  void add(double value);
  void add(const Interval& interval);
};

struct Tick {
  double value = 0;
  std::string label;
};

class Axis {
 public:
  /// An axis of amounts from 0 to 1, with no title.
  Axis() = default;
  /// A linear axis from 0 to the largest of the values.
  static Axis amounts(const Extent& values, std::string title);
  /// Holds all of the values. It is like `amounts` unless the largest would flatten the smallest,
  /// as the latency of a saturated server does. It is then logarithmic, and its title says so.
  static Axis magnitudes(const Extent& values, std::string title);
  /// Changes in percent, with 0 in view. Over a wide range it is logarithmic in the ratio, so that
  /// half and double lie equally far from 0, and its title says so.
  static Axis changes(Extent percent, std::string title);
  /// KL divergences from 0, on the scale of their square root, which keeps 0.001 apart from 0.01.
  static Axis divergences(const Extent& nats);
  /// A logarithmic axis of model sizes, in billions of parameters.
  static Axis sizes(const Extent& params_b);

  /// The value's position along the axis, from 0 to 1. A value outside it is put at the nearer end.
  double share(double value) const;
  double value_at(double share) const;
  /// Whether the value lies between the ends, and so is drawn at its true place.
  bool shows(double value) const { return share(value) > 0 && share(value) < 1; }
  /// 1 if the value lies past the high end, -1 if it lies past the low end, and otherwise 0.
  int beyond(double value) const;
  /// Ticks at round values, about `gap` pixels or more apart on an axis of `length` pixels.
  std::vector<Tick> ticks(double length, double gap) const;
  /// The value as a tick would show it.
  std::string label(double value) const;
  /// Allows ticks only at whole numbers, for an axis that counts things.
  void keep_ticks_whole() { least_step_ = 1; }

  const std::string& title() const { return title_; }
  bool shows_changes() const { return kind_ == Kind::changes || kind_ == Kind::ratios; }

 private:
  enum class Kind { amounts, magnitudes, changes, ratios, sizes, roots };

  Axis(Kind kind, std::string title) : kind_(kind), title_(std::move(title)) {}

  double linearized(double value) const;
  void span(double low, double high, double padding);
  std::vector<double> even_steps(double most) const;

  Kind kind_ = Kind::amounts;
  std::string title_;
  /// The ends of the axis; on a logarithmic axis, their logarithms.
  double low_ = 0;
  double high_ = 1;
  double least_step_ = 0;
};

// A chart's points are in the units of its axes, so it can be drawn at any width. svg.hpp draws it,
// and every style that it names is a class of page.css.

struct Point {
  double x = 0;
  double y = 0;
};

/// A coordinate that lies on the right or top edge of any chart; its negative is the opposite edge.
inline constexpr double kEdge = std::numeric_limits<double>::infinity();

enum class Tone { saves, costs, plain };

constexpr const char* tone_style(Tone tone) {
  if (tone == Tone::plain) return "plain";
  return tone == Tone::saves ? "saves" : "costs";
}

/// The arm that a mark or a line belongs to, if any.
struct ArmStyle {
  std::string label;
  /// Its place in the palette. Blocks::colour_arms sets it, alike in all the charts of a page.
  std::optional<int> colour;
};

/// How a mark looks. Its shape says where the figure comes from and whether it is in doubt. Its
/// tone only repeats what its position shows, and gives way to the colour of an arm.
struct Symbol {
  enum class Shape { published, own, doubtful };

  Shape shape = Shape::own;
  Tone tone = Tone::plain;
  /// A figure from a single run is drawn hollow.
  bool single = false;

  auto operator<=>(const Symbol&) const = default;
};

/// A measured figure. Nothing else is ever drawn as a mark.
struct Mark {
  Point at;
  Symbol symbol;
  /// The tooltip.
  std::string tip;
  /// The 95% interval of y or, in a lane, of x.
  std::optional<Interval> interval;
  ArmStyle arm;
};

/// A line through its points, or the outline of an area.
struct Line {
  std::vector<Point> points;
  const char* style = "";
  /// Its entry in the chart's key (the legend). It has none if this is empty.
  std::string meaning;
  /// Whether it is so faint that a label may lie across it.
  bool faint = false;
  ArmStyle arm;
};

/// A text in the plot. It is drawn beside the first of its places that has room, and is left out if
/// none has.
struct Label {
  std::vector<Point> places;
  std::string text;
  /// Whether it would rather lie on a line than be left out, as the only name of a mark would.
  bool may_cross_lines = false;
};

/// A stretch of the horizontal axis, which is named above the chart.
struct Period {
  std::string name;
  Interval x;
  bool emphasized = false;
};

/// One row of a chart that has only a horizontal axis. Its marks are in ascending order of x.
struct Lane {
  std::string name;
  std::string summary;
  std::vector<Mark> marks;
};

/// Bars of one quantity, which start at zero. Each lane has one mark, where its bar ends.
struct BarGroup {
  /// The quantity and its unit.
  std::string title;
  std::vector<Lane> bars;
  /// The most that is accepted of the quantity, and what the key calls that.
  std::optional<double> limit;
  std::string limit_meaning;
};

/// The width in pixels that a chart has on a large screen.
enum class Span { third = 304, half = 464, full = 960 };

/// A chart plots lines and marks against two axes, stacks lanes over the horizontal one, or has
/// groups of bars. Its key follows from its symbols, arms and intervals, and from the meanings of
/// its lines and areas. A file for a paper has no title or caption, so the axes and the key must
/// say all that is needed to read it, and must not address the reader.
struct Chart {
  /// What `report --chart` calls it. page_charts gives each chart of a page a name of its own.
  std::string name;
  std::string title;
  /// It may have several lines.
  std::string caption;
  Span span = Span::half;
  /// In pixels. A chart of lanes is as high as they need.
  double height = 310;
  Axis x;
  Axis y;

  /// Shaded areas, drawn under everything else. A chart of lanes repeats them in each lane.
  std::vector<Line> areas;
  std::vector<Line> lines;
  std::vector<Mark> marks;
  /// What the key says of a doubtful mark.
  const char* doubt_meaning = "measurement in doubt";
  /// A factor on the size of the marks. Many marks read better small, and a few large.
  double mark_scale = 1;
  /// Labels are placed in this order, so the most important come first. The same holds for periods.
  std::vector<Label> labels;
  std::vector<Period> periods;

  std::vector<Lane> lanes;
  /// The words above the lanes, to the left and to the right of zero.
  std::string below_zero;
  std::string above_zero;

  std::vector<BarGroup> bar_groups;

  bool empty() const {
    return lines.empty() && marks.empty() && lanes.empty() && bar_groups.empty();
  }
};

inline constexpr double kLargeMarks = 1.15;
inline constexpr double kSmallMarks = 0.9;

/// The points of a line across the whole chart.
inline std::vector<Point> vertical_at(double x) { return {{x, kEdge}, {x, -kEdge}}; }
inline std::vector<Point> horizontal_at(double y) { return {{-kEdge, y}, {kEdge, y}}; }

/// The outline of everything that lies below and to the left of a point.
inline std::vector<Point> area_up_to(Point corner) {
  return {{-kEdge, -kEdge}, {-kEdge, corner.y}, corner, {corner.x, -kEdge}};
}

}  // namespace ecocompute::page
