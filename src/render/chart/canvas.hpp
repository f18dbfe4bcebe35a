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

  /// Draws a mark, with `tip` as its tooltip.
  void symbol(Point at, const Symbol& symbol, const std::string& tip = {}, double scale = 1);
  void line(const std::vector<Point>& points, const char* style);
  /// A horizontal line with a short bar at each end.
  void whiskers(double left, double right, double y, Tone tone);
  void box(const Box& box, const char* style);
  /// `at` is on the baseline of the text: at its left end, unless the style has "middle" or "end".
  void text(Point at, const std::string& text, const char* style);

  /// What is drawn between these two calls has its origin at `origin`.
  void begin_group(Point origin);
  void end_group();

  const Markup& drawing() const { return drawing_; }

 private:
  const Markup& styled(const std::string& style, bool is_text = false);

  Styling styling_;
  Markup drawing_;
  std::map<std::pair<std::string, bool>, Markup> attributes_;
};

/// An estimate of the text's width in pixels. It errs on the wide side, since only the reader's
/// browser knows the real font.
double text_width(std::string_view text);
/// The text, with an ellipsis in place of its middle if it is wider than `width` pixels.
std::string shortened(const std::string& text, double width);

}  // namespace ecocompute::page
