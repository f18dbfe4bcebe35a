#include "render/chart/svg.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "base/file/user_file.hpp"
#include "render/chart/canvas.hpp"
#include "render/chart/draw.hpp"

namespace ecocompute::page {
namespace {

/// The width of a phone's screen, and of a paper's column of 3.3 inches with text of 8 points.
constexpr double kNarrowWidth = 340;
constexpr Point kKeySampleSize{22, 14};

struct KeyEntry {
  std::string meaning;
  std::function<void(Canvas&)> draw_sample;
};

using Key = std::vector<KeyEntry>;

/// Returns the entry's place in the key, which it joins unless that has its meaning already.
std::size_t add_to_key(Key& key, KeyEntry entry) {
  const auto place = static_cast<std::size_t>(
      std::ranges::find(key, entry.meaning, &KeyEntry::meaning) - key.begin());
  if (place == key.size()) key.push_back(std::move(entry));
  return place;
}

KeyEntry symbol_entry(std::string meaning, Symbol symbol, const ArmStyle& arm = {}) {
  return {std::move(meaning), [mark = Mark{.symbol = symbol, .arm = arm}](Canvas& canvas) {
            canvas.symbol({11, 7}, mark);
          }};
}

KeyEntry line_entry(std::string meaning, std::string style) {
  return {std::move(meaning),
          [style = std::move(style)](Canvas& canvas) { canvas.line({{0, 7}, {22, 7}}, style); }};
}

std::vector<const Mark*> symbols_in(const Chart& chart) {
  std::vector<const Mark*> marks;
  for (const Mark& mark : chart.marks) marks.push_back(&mark);
  for (const Lane& lane : chart.lanes) {
    for (const Mark& mark : lane.marks) marks.push_back(&mark);
  }
  return marks;
}

bool has_figure_off_scale(const Chart& chart) {
  const auto is_off = [](const Axis& axis, double value, const std::optional<Interval>& interval) {
    return axis.beyond(value) != 0 ||
           (interval && (axis.beyond(interval->low) != 0 || axis.beyond(interval->high) != 0));
  };
  return std::ranges::any_of(symbols_in(chart), [&](const Mark* mark) {
    return chart.lanes.empty()
               ? is_off(chart.x, mark->at.x, {}) || is_off(chart.y, mark->at.y, mark->interval)
               : is_off(chart.x, mark->at.x, mark->interval);
  });
}

void explain_symbols(Key& key, const Chart& chart, bool beside_published) {
  using enum Symbol::Shape;
  const std::vector<const Mark*> marks = symbols_in(chart);
  const auto has = [&](Symbol::Shape shape) {
    return std::ranges::any_of(marks, [&](auto* mark) { return mark->symbol.shape == shape; });
  };
  if (has(published)) key.push_back(symbol_entry("published measurement", {.shape = published}));
  if (has(own) && (has(published) || beside_published))
    key.push_back(symbol_entry("own measurement", {.shape = own}));
  if (has(doubtful)) key.push_back(symbol_entry(chart.doubt_meaning, {.shape = doubtful}));
  const auto single = std::ranges::find_if(marks, [](auto* mark) { return mark->symbol.single; });
  if (single != marks.end()) {
    const bool is_own = (*single)->symbol.shape == own;
    key.push_back(
        symbol_entry("hollow: a single run", {.shape = is_own ? own : published, .single = true}));
  }
}

/// What the chart's arms, symbols, lines, areas and intervals mean, each said once. Own
/// measurements need an entry only where the reader also sees published ones.
Key chart_key(const Chart& chart, bool beside_published = false) {
  Key key;
  for (const Line& line : chart.lines) {
    if (line.arm.colour && !line.meaning.empty())
      add_to_key(key, line_entry(line.meaning, line_style(line)));
  }
  for (const Mark& mark : chart.marks) {
    if (mark.arm.colour) add_to_key(key, symbol_entry(mark.arm.label, {}, mark.arm));
  }
  explain_symbols(key, chart, beside_published);
  for (const Line& line : chart.lines) {
    if (!line.meaning.empty()) add_to_key(key, line_entry(line.meaning, line_style(line)));
  }
  for (const Line& area : chart.areas) {
    if (area.meaning.empty()) continue;
    add_to_key(key,
               {area.meaning, [&area](Canvas& canvas) { canvas.box({0, 1, 22, 13}, area.style); }});
  }
  bool has_interval =
      std::ranges::any_of(symbols_in(chart), [](auto* mark) { return bool(mark->interval); });
  for (const BarGroup& group : chart.bar_groups) {
    if (group.limit) add_to_key(key, line_entry(group.limit_meaning, "crossover"));
    for (const Lane& bar : group.bars) has_interval = has_interval || bar.marks.at(0).interval;
  }
  if (has_interval) key.push_back(line_entry("95% confidence interval", "interval plain"));
  if (has_figure_off_scale(chart)) {
    key.push_back(
        {"off the scale", [](Canvas& canvas) { canvas.arrowhead({11, 4}, {0, 1}, "plain"); }});
  }
  return key;
}

bool has_published_mark(const Chart& chart) {
  return std::ranges::any_of(symbols_in(chart), [](const Mark* mark) {
    return mark->symbol.shape == Symbol::Shape::published;
  });
}

Markup inline_svg(const Canvas& canvas, Point size) {
  return html(R"(<svg viewBox="0 0 {} {}" aria-hidden="true">{}</svg>)", size.x, size.y,
              canvas.drawing());
}

Markup inline_chart(const Chart& chart, double width) {
  Canvas canvas(Styling::classes);
  const double height = draw_chart(canvas, chart, width);
  return inline_svg(canvas, {width, height});
}

const char* span_style(Span span) {
  if (span == Span::full) return "full";
  return span == Span::half ? "half" : "third";
}

}  // namespace

Markup charts_as_html(std::span<const Chart> charts) {
  const bool any_published = std::ranges::any_of(charts, has_published_mark);
  Markup figures;
  Key shared_key;
  for (const Chart& chart : charts) {
    Markup drawings = inline_chart(chart, static_cast<double>(chart.span));
    // Text in a shrunken chart would be unreadable, so a wide one is drawn again for phones.
    if (chart.span != Span::third) drawings += inline_chart(chart, kNarrowWidth);
    // When page.js saves a chart, it takes only these entries of the key along.
    std::vector<std::size_t> entries;
    for (KeyEntry& entry : chart_key(chart, any_published))
      entries.push_back(add_to_key(shared_key, std::move(entry)));
    figures += html(
        R"(<figure data-key="{}"><figcaption><b>{}</b> <span>{}</span></figcaption>{}</figure>)"
        "\n",
        fmt::to_string(fmt::join(entries, " ")), chart.title, chart.caption, drawings);
  }
  Markup key;
  for (const KeyEntry& entry : shared_key) {
    Canvas sample(Styling::classes);
    entry.draw_sample(sample);
    key += html("<li>{}{}</li>", inline_svg(sample, kKeySampleSize), entry.meaning);
  }
  return html(R"(<div class="charts"><div class="{}">{}</div><ul class="key">{}</ul></div>)",
              span_style(charts.front().span), figures, key);
}

std::string chart_as_svg(const Chart& chart) {
  constexpr double kMargin = 8;
  constexpr double kLineHeight = 17;
  constexpr double kSampleWidth = kKeySampleSize.x + 5;

  Canvas canvas(Styling::attributes);
  const double width = std::min(static_cast<double>(chart.span), kNarrowWidth);
  canvas.begin_group({kMargin, kMargin});
  double bottom = kMargin + draw_chart(canvas, chart, width);
  canvas.end_group();

  double x = width;
  for (const KeyEntry& entry : chart_key(chart)) {
    const std::string meaning = shortened(entry.meaning, width - kSampleWidth);
    const double entry_width = kSampleWidth + text_width(meaning);
    if (x + entry_width > width) {
      x = 0;
      bottom += kLineHeight;
    }
    canvas.begin_group({kMargin + x, bottom - kKeySampleSize.y});
    entry.draw_sample(canvas);
    canvas.text({kSampleWidth, 11}, meaning, "");
    canvas.end_group();
    x += entry_width + 14;
  }

  const Point size{std::ceil(width + (2 * kMargin)), std::ceil(bottom + kMargin)};
  return html(
             R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" viewBox="0 0 {} {}" )"
             R"(font-family="Helvetica, Arial, 'Liberation Sans', sans-serif" font-size="12" )"
             R"(stroke-linejoin="round"><desc>{}</desc>)"
             R"(<rect width="{}" height="{}" fill="#fff"/>{}</svg>)"
             "\n",
             size.x, size.y, size.x, size.y, kMadeByUs, size.x, size.y, canvas.drawing())
      .source();
}

}  // namespace ecocompute::page
