#include "render/page/change_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "render/numbers.hpp"
#include "render/page/layout.hpp"
#include "render/page/plot.hpp"

namespace ecocompute::page {
namespace {

constexpr std::size_t kMostLines = 40;
/// In a narrower chart, a line's words stand above it instead of beside it.
constexpr double kLeastWidthForColumns = 600;

struct Line {
  std::string name;
  std::string summary;
  std::vector<const Comparison*> members;
};

Markup draw_interval(const Comparison& comparison, const Axis& axis, const Box& lane) {
  const auto x = [&](double percent) {
    return std::lerp(lane.left, lane.right, axis.share(percent));
  };
  const double y = (lane.top + lane.bottom) / 2;
  Markup drawing;
  if (const auto& interval = comparison.interval) {
    drawing = html(R"(<path class="interval {}" d="M{} {}v10m0 -5H{}m0 -5v10"/>)",
                   class_of(comparison.mark.tone), x(interval->low), y - 5, x(interval->high));
  }
  return drawing += draw_mark({x(comparison.percent), y}, comparison.mark, comparison.tip(), 1.15);
}

/// Marks step aside for each other while the lane has room; then they overlap, and one that would
/// hide behind an equal one is left out.
Markup draw_swarm(const Line& line, const Axis& axis, const Box& lane) {
  constexpr double kStep = 1.7 * kMarkRadius;
  const int levels = (2 * static_cast<int>(((lane.height() / 2) - kMarkRadius - 1) / kStep)) + 1;
  std::vector<double> last_x(static_cast<std::size_t>(levels), -HUGE_VAL);
  std::map<Mark, double> last_of_kind;
  Markup drawing;
  for (const Comparison* member : line.members) {
    const double x = std::lerp(lane.left, lane.right, axis.share(member->percent));
    auto level = std::ranges::find_if(last_x, [&](double last) { return x - last >= kStep; });
    if (level == last_x.end()) {
      const auto equal = last_of_kind.find(member->mark);
      if (equal != last_of_kind.end() && x - equal->second < 1) continue;
      level = std::ranges::min_element(last_x);
    }
    *level = last_of_kind[member->mark] = x;
    const long index = level - last_x.begin();
    const long steps_from_middle = index % 2 == 0 ? index / 2 : -(index + 1) / 2;
    const double y =
        ((lane.top + lane.bottom) / 2) + (kStep * static_cast<double>(steps_from_middle));
    drawing += draw_mark({x, y}, member->mark, member->tip(), 0.9);
  }
  return drawing;
}

class LineChart {
 public:
  LineChart(const std::vector<Line>& lines, const Axis& axis, Quantity quantity, double width)
      : lines_(lines),
        axis_(axis),
        quantity_(quantity),
        width_(width),
        stacked_(width < kLeastWidthForColumns),
        area_{0, 22, width, 22} {
    if (stacked_) return;
    for (const Line& line : lines) {
      area_.left = std::max(area_.left, std::min(text_width(line.name) + 20, 0.4 * width));
      area_.right = std::min(area_.right, width - text_width(line.summary) - 20);
    }
  }

  /// `draw_members` gets a line, the axis and the line's box.
  Markup draw(const auto& draw_members) {
    Markup drawing = draw_directions();
    for (const Line& line : lines_) {
      const double top = area_.bottom + (stacked_ ? 22 : 0);
      const Box lane{area_.left, top, area_.right, top + height_of(line)};
      drawing +=
          html("{}{}{}", draw_lane(lane), draw_words(line, lane), draw_members(line, axis_, lane));
      area_.bottom = lane.bottom;
    }
    drawing += draw_bottom_axis(axis_, area_, width_);
    return draw_svg(width_, area_.bottom + kBottomAxisHeight, drawing);
  }

 private:
  double x_of(double percent) const {
    return std::lerp(area_.left, area_.right, axis_.share(percent));
  }

  double height_of(const Line& line) const {
    if (line.members.size() > 12) return 38;
    return lines_.size() <= 4 && !stacked_ ? 44 : 24;
  }

  Markup draw_directions() const {
    const bool energy = quantity_ == Quantity::energy;
    const std::string less = energy ? "← saves" : "← faster";
    const std::string more = energy ? "costs →" : "slower →";
    const double x = x_of(0);
    return html("{}{}", draw_text({x - 8, 13}, x - 8 > text_width(less) ? less : "", "tick end"),
                draw_text({x + 8, 13}, width_ - x - 8 > text_width(more) ? more : "", "tick"));
  }

  Markup draw_lane(const Box& lane) const {
    Markup drawing;
    if (quantity_ == Quantity::energy) {
      drawing = draw_box({lane.left, lane.top, x_of(0), lane.bottom}, "saving");
    }
    const double middle = (lane.top + lane.bottom) / 2;
    drawing += draw_line({{lane.left, middle}, {lane.right, middle}}, "grid");
    for (const Tick& tick : bottom_ticks(axis_, area_)) {
      const double x = x_of(tick.value);
      drawing += draw_line({{x, lane.top}, {x, lane.bottom}}, tick.value == 0 ? "zero" : "grid");
    }
    return drawing;
  }

  Markup draw_words(const Line& line, const Box& lane) const {
    const double y = stacked_ ? lane.top - 5 : ((lane.top + lane.bottom) / 2) + 4;
    const double room = stacked_ ? width_ - text_width(line.summary) - 10 : lane.left - 16;
    return html("{}{}", draw_text({0, y}, shortened(line.name, room), "name"),
                draw_text({width_, y}, line.summary, "tick end"));
  }

  const std::vector<Line>& lines_;
  const Axis& axis_;
  Quantity quantity_;
  double width_;
  bool stacked_;
  Box area_;
};

/// From the group with the lowest median up, each with its members in ascending order.
std::vector<Line> lines_by_group(const Comparisons& comparisons, Quantity quantity) {
  std::map<std::string, std::vector<const Comparison*>> groups;
  for (const Comparison& each : comparisons) groups[each.group].push_back(&each);
  std::vector<Line> lines;
  for (auto& [name, members] : groups) {
    std::ranges::stable_sort(members, {}, &Comparison::percent);
    const auto lower = std::ranges::count_if(members, [](auto* each) { return each->percent < 0; });
    const char* verb = quantity == Quantity::energy ? "saved" : "faster";
    lines.push_back({name, fmt::format("{} in {} of {}", verb, lower, members.size()), members});
  }
  std::ranges::stable_sort(
      lines, {}, [](const Line& line) { return line.members[line.members.size() / 2]->percent; });
  return lines;
}

}  // namespace

Markup interval_chart(const Comparisons& comparisons, Quantity quantity,
                      const std::string& baseline) {
  if (comparisons.empty()) return {};
  if (comparisons.size() > kMostLines) return spread_chart(comparisons, quantity, baseline);
  std::vector<Line> lines;
  Extent extent;
  Key key;
  for (const Comparison& each : comparisons) {
    lines.push_back(
        {each.name,
         fmt::format("{}, n = {}", with_minus_signs(format_change(each.percent, each.interval)),
                     each.n),
         {&each}});
    extent.add(each.percent);
    key.add(each.mark);
    if (!each.interval) continue;
    extent.add(*each.interval);
    key.add_line("interval plain", "95% interval");
  }
  const Axis axis = Axis::changes(extent, "Change against " + baseline);
  const auto draw = [&](double width) {
    return LineChart(lines, axis, quantity, width)
        .draw([](const Line& line, const Axis& along, const Box& lane) {
          return draw_interval(*line.members[0], along, lane);
        });
  };
  return charts(Span::full, figure({title_of(quantity)}, Span::full, draw), key);
}

Markup spread_chart(const Comparisons& comparisons, Quantity quantity,
                    const std::string& baseline) {
  if (comparisons.empty()) return {};
  std::vector<Line> lines = lines_by_group(comparisons, quantity);
  Caption caption{title_of(quantity), "A mark for each comparison; nothing is averaged."};
  if (lines.size() > kMostLines) {
    caption.detail += fmt::format(" The {} lowest of {} groups.", kMostLines, lines.size());
    lines.resize(kMostLines);
  }
  Extent extent;
  Key key;
  for (const Comparison& each : comparisons) {
    extent.add(each.percent);
    key.add(each.mark);
  }
  const Axis axis = Axis::changes(extent, "Change against " + baseline);
  const auto draw = [&](double width) {
    return LineChart(lines, axis, quantity, width).draw(draw_swarm);
  };
  return charts(Span::full, figure(caption, Span::full, draw), key);
}

}  // namespace ecocompute::page
