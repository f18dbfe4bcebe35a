// The pieces of an SVG drawing, placed in pixels. Styles are classes of page.css.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "render/chart/chart.hpp"
#include "render/markup.hpp"

namespace ecocompute::page {

struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  double width() const { return right - left; }
  double height() const { return bottom - top; }
  double middle_y() const { return (top + bottom) / 2; }
  bool overlaps(const Box& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

inline constexpr double kMarkRadius = 3.8;
inline constexpr double kTextHeight = 12;

/// On the page a piece names its classes, so that its colours follow the reader's mode. Drawing
/// programs and LaTeX's converters know no classes, so a file spells out their light colours.
enum class Styling { classes, attributes };

class Canvas {
 public:
  explicit Canvas(Styling styling) : styling_(styling) {}

  /// Draws a mark. Its tooltip is left out of a file, which is meant for print.
  void symbol(Point at, const Mark& mark, double scale = 1);
  /// An arrowhead with its tip at `at`, for a figure that lies off the scale. `towards` is a step
  /// of -1, 0 or 1 along each axis.
  void arrowhead(Point at, Point towards, const std::string& style, const std::string& tip = {});
  void line(const std::vector<Point>& points, const std::string& style);
  /// A horizontal line with a short bar at each end.
  void whiskers(double left, double right, double y, const std::string& style);
  void box(const Box& box, const std::string& style);
  /// `at` is on the baseline of the text: at its left end, unless the style has "middle" or "end".
  void text(Point at, const std::string& text, const char* style);

  /// What is drawn between these two calls has its origin at `origin`.
  void begin_group(Point origin);
  void end_group();

  const Markup& drawing() const { return drawing_; }

 private:
  const Markup& styled(const std::string& style, bool is_text = false);
  Markup tooltip(const std::string& tip) const;

  Styling styling_;
  Markup drawing_;
  std::map<std::pair<std::string, bool>, Markup> attributes_;
};

/// The classes that colour a mark and its interval: its tone, and then its arm's colour.
std::string colour_style(const Mark& mark);
/// The line's own style, with its arm's colour. A series also gets its arm's dashes, so that arms
/// can be told apart in black and white.
std::string line_style(const Line& line);

/// An estimate of the text's width in pixels. It errs on the wide side, since only the reader's
/// browser knows the real font.
double text_width(std::string_view text);
/// The text, with an ellipsis in place of its middle if it is wider than `width` pixels.
std::string shortened(const std::string& text, double width);

}  // namespace ecocompute::page
