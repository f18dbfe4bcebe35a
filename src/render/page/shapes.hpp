// The pieces of an SVG drawing. Styles are classes of page.css.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "render/page/markup.hpp"

namespace ecocompute::page {

struct Point {
  double x = 0;
  double y = 0;
};

struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  double width() const { return right - left; }
  double height() const { return bottom - top; }
  bool overlaps(const Box& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

enum class Tone { saves, costs, plain };

const char* class_of(Tone tone);

/// A measured figure; nothing else is ever drawn as a mark. Colour only repeats what the mark's
/// place says, while shape and fill carry what it does not.
struct Mark {
  enum class Shape { published, own, doubtful };

  Shape shape = Shape::own;
  Tone tone = Tone::plain;
  /// n = 1, drawn hollow.
  bool single = false;

  auto operator<=>(const Mark&) const = default;
};

inline constexpr double kMarkRadius = 3.8;

/// `tip` shows under the pointer.
Markup draw_mark(Point at, const Mark& mark, const std::string& tip = {}, double scale = 1);
Markup draw_line(const std::vector<Point>& points, const char* style);
Markup draw_box(const Box& box, const char* style);
/// `at` is on the baseline. The styles "middle" and "end" align it.
Markup draw_text(Point at, const std::string& text, const char* style);
Markup draw_svg(double width, double height, const Markup& content);

inline constexpr double kTextHeight = 12;

/// A little more than the charts' font needs; there is no browser here to ask.
double text_width(std::string_view text);
/// With its middle left out if it is too wide.
std::string shortened(const std::string& text, double width);

}  // namespace ecocompute::page
