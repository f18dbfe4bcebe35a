// A chart with two axes, whose labels keep clear of its marks, its lines and each other.
#pragma once

#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "render/page/axis.hpp"
#include "render/page/shapes.hpp"

namespace ecocompute::page {

class Plot {
 public:
  /// `headroom` is kept free between the vertical axis's title and the plotted area.
  Plot(double width, double height, Axis x, Axis y, double headroom = 0);

  const Box& area() const { return area_; }
  Point at(double x, double y) const;

  /// Under the grid.
  void shade(const Markup& drawing) { shading_ += drawing; }
  void add(const Markup& drawing) { drawing_ += drawing; }
  void add_line(const std::vector<Point>& points, const char* style);
  /// A mark that would hide behind an equal one is left out, which bounds the chart's size.
  void add_mark(Point at, const Mark& mark, const std::string& tip, double scale = 1);
  /// Beside the first of `places` that has room, once all else is drawn; left out if none has.
  void add_label(std::vector<Point> places, const std::string& text, const char* style = "label");

  Markup finish();

 private:
  struct Label {
    std::vector<Point> places;
    std::string text;
    const char* style;
  };

  Markup draw_axes() const;
  Markup place(const Label& label);

  double width_;
  double height_;
  Axis x_;
  Axis y_;
  Box area_;
  Markup shading_;
  Markup drawing_;
  Markup marks_;
  std::set<std::tuple<long, long, Mark>> marked_;
  std::vector<Box> taken_;
  std::vector<Label> labels_;
};

/// The labels and the title under a horizontal axis that runs along the bottom of `area`.
Markup draw_bottom_axis(const Axis& axis, const Box& area, double width);
std::vector<Tick> bottom_ticks(const Axis& axis, const Box& area);

inline constexpr double kBottomAxisHeight = 40;

}  // namespace ecocompute::page
