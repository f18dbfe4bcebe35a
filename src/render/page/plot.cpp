#include "render/page/plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace ecocompute::page {
namespace {

constexpr double kLeftTickGap = 28;
constexpr double kTitleHeight = 26;
/// Equal marks this close are one to the eye.
constexpr double kSameSpot = 2;

Box around(Point point, double reach) {
  return {point.x - reach, point.y - reach, point.x + reach, point.y + reach};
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

}  // namespace

std::vector<Tick> bottom_ticks(const Axis& axis, const Box& area) {
  return axis.ticks(area.width(), axis.shows_changes() ? 62 : 46);
}

Markup draw_bottom_axis(const Axis& axis, const Box& area, double width) {
  const auto centred = [&](double x, double y, const std::string& text, const char* style) {
    const double half = std::min(text_width(text), width) / 2;
    return draw_text({std::clamp(x, half, width - half), y}, text, style);
  };
  Markup drawing;
  for (const Tick& tick : bottom_ticks(axis, area)) {
    const double x = std::lerp(area.left, area.right, axis.share(tick.value));
    drawing += centred(x, area.bottom + 16, tick.label, "tick middle");
  }
  return drawing += centred((area.left + area.right) / 2, area.bottom + 34,
                            shortened(axis.title(), width), "tick middle");
}

Plot::Plot(double width, double height, Axis x, Axis y, double headroom)
    : width_(width),
      height_(height),
      x_(std::move(x)),
      y_(std::move(y)),
      area_{0, kTitleHeight + headroom, width - 4, height - kBottomAxisHeight} {
  for (const Tick& tick : y_.ticks(area_.height(), kLeftTickGap)) {
    area_.left = std::max(area_.left, text_width(tick.label) + 6);
  }
}

Point Plot::at(double x, double y) const {
  return {std::lerp(area_.left, area_.right, x_.share(x)),
          std::lerp(area_.bottom, area_.top, y_.share(y))};
}

void Plot::add_line(const std::vector<Point>& points, const char* style) {
  drawing_ += draw_line(points, style);
  for (std::size_t i = 1; i < points.size(); ++i) {
    const Point from = points[i - 1];
    const Point to = points[i];
    const int steps = 1 + static_cast<int>(std::hypot(to.x - from.x, to.y - from.y) / 6);
    for (int step = 0; step <= steps; ++step) {
      const double share = static_cast<double>(step) / steps;
      taken_.push_back(around({std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)}, 1));
    }
  }
}

void Plot::add_mark(Point at, const Mark& mark, const std::string& tip, double scale) {
  if (!marked_.emplace(std::lround(at.x / kSameSpot), std::lround(at.y / kSameSpot), mark).second) {
    return;
  }
  marks_ += draw_mark(at, mark, tip, scale);
  taken_.push_back(around(at, 1.5 * kMarkRadius * scale));
}

void Plot::add_label(std::vector<Point> places, const std::string& text, const char* style) {
  labels_.push_back({std::move(places), shortened(text, 0.7 * area_.width()), style});
}

Markup Plot::place(const Label& label) {
  for (const Point point : label.places) {
    for (const Box& box : boxes_beside(point, text_width(label.text))) {
      const bool inside = box.left >= area_.left + 2 && box.right <= area_.right &&
                          box.top >= area_.top && box.bottom <= area_.bottom - 2;
      const Box padded{box.left - 2, box.top - 2, box.right + 2, box.bottom + 2};
      const auto is_in_the_way = [&](const Box& other) { return other.overlaps(padded); };
      if (!inside || std::ranges::any_of(taken_, is_in_the_way)) continue;
      taken_.push_back(padded);
      return draw_text({(box.left + box.right) / 2, box.bottom - 2}, label.text, label.style);
    }
  }
  return {};
}

Markup Plot::draw_axes() const {
  Markup drawing = draw_text({0, 13}, shortened(y_.title(), width_), "tick");
  drawing += draw_line({{area_.left, area_.bottom}, {area_.right, area_.bottom}}, "grid");
  for (const Tick& tick : y_.ticks(area_.height(), kLeftTickGap)) {
    const double y = at(0, tick.value).y;
    drawing += draw_line({{area_.left, y}, {area_.right, y}}, tick.value == 0 ? "zero" : "grid");
    drawing += draw_text({area_.left - 6, y + 4}, tick.label, "tick end");
  }
  for (const Tick& tick : bottom_ticks(x_, area_)) {
    const double x = at(tick.value, 0).x;
    const bool zero = tick.value == 0 && x_.shows_changes();
    drawing += draw_line({{x, zero ? area_.top : area_.bottom}, {x, area_.bottom + 4}}, "zero");
  }
  return drawing += draw_bottom_axis(x_, area_, width_);
}

Markup Plot::finish() {
  if (y_.shows_changes()) taken_.push_back({area_.left, at(0, 0).y, area_.right, at(0, 0).y});
  if (x_.shows_changes()) taken_.push_back({at(0, 0).x, area_.top, at(0, 0).x, area_.bottom});
  Markup labels;
  for (const Label& label : labels_) labels += place(label);
  return draw_svg(width_, height_,
                  html("{}{}{}{}{}", shading_, draw_axes(), drawing_, marks_, labels));
}

}  // namespace ecocompute::page
