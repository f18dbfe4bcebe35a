#include "render/page/chart_svg.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/text.hpp"
#include "io/user_file.hpp"
#include "render/page/plot.hpp"

namespace ecocompute::page {
namespace {

constexpr double kPhoneWidth = 340;
constexpr Point kKeySampleSize{22, 14};

struct KeyEntry {
  std::string meaning;
  std::function<void(Canvas&)> draw_sample;
};

/// What the symbols, lines, areas and intervals of these charts mean, each said once.
std::vector<KeyEntry> chart_key(std::span<const Chart> charts) {
  using enum Symbol::Shape;
  std::vector<KeyEntry> key;
  const auto add = [&](const std::string& meaning, auto draw_sample) {
    if (!meaning.empty() && std::ranges::find(key, meaning, &KeyEntry::meaning) == key.end())
      key.push_back({meaning, draw_sample});
  };
  const auto add_symbol = [&](const char* meaning, Symbol symbol) {
    add(meaning, [symbol](Canvas& canvas) { canvas.symbol({11, 7}, symbol); });
  };
  const auto add_line = [&](const std::string& meaning, const char* style) {
    add(meaning, [style](Canvas& canvas) { canvas.line({{0, 7}, {22, 7}}, style); });
  };

  std::vector<const Mark*> marks;
  for (const Chart& chart : charts) {
    for (const Mark& mark : chart.marks) marks.push_back(&mark);
    for (const Lane& lane : chart.lanes) {
      for (const Mark& mark : lane.marks) marks.push_back(&mark);
    }
  }
  for (const auto& [shape, meaning] : {std::pair{published, "measured, published"},
                                       {own, "measured by you"},
                                       {doubtful, "measured, with doubts"}}) {
    if (std::ranges::count(marks, shape, [](auto* mark) { return mark->symbol.shape; }) > 0)
      add_symbol(meaning, {.shape = shape});
  }
  const auto single = std::ranges::find_if(marks, [](auto* mark) { return mark->symbol.single; });
  if (single != marks.end()) {
    add_symbol("hollow: n = 1",
               {.shape = (*single)->symbol.shape == own ? own : published, .single = true});
  }
  for (const Chart& chart : charts) {
    for (const Line& line : chart.lines) add_line(line.meaning, line.style);
    for (const Line& area : chart.areas)
      add(area.meaning, [&area](Canvas& canvas) { canvas.box({0, 1, 22, 13}, area.style); });
  }
  if (std::ranges::any_of(marks, [](auto* mark) { return mark->interval.has_value(); }))
    add_line("95% interval", "interval plain");
  return key;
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
  Markup figures;
  for (const Chart& chart : charts) {
    Markup drawings = inline_chart(chart, static_cast<double>(chart.span));
    // Text in a shrunken chart would be unreadable, so a wide one is drawn again for phones.
    if (chart.span != Span::third) drawings += inline_chart(chart, kPhoneWidth);
    figures += html("<figure><figcaption><b>{}</b> <span>{}</span></figcaption>{}</figure>\n",
                    chart.title, chart.caption, drawings);
  }
  Markup key;
  for (const KeyEntry& entry : chart_key(charts)) {
    Canvas sample(Styling::classes);
    entry.draw_sample(sample);
    key += html("<li>{}{}</li>", inline_svg(sample, kKeySampleSize), entry.meaning);
  }
  return html(R"(<div class="charts"><div class="{}">{}</div><ul class="key">{}</ul></div>)",
              span_style(charts.front().span), figures, key);
}

std::string chart_as_svg(const Chart& chart) {
  constexpr double kMargin = 12;
  constexpr double kLineHeight = 17;
  constexpr double kSampleWidth = kKeySampleSize.x + 5;
  // Bold text is wider than text_width knows.
  constexpr double kBoldWidth = 1.08;

  Canvas canvas(Styling::attributes);
  const auto chart_width = static_cast<double>(chart.span);
  double width = std::max(chart_width, kBoldWidth * text_width(chart.title));
  double y = kMargin;
  const auto write = [&](double x, const std::string& text, const char* style) {
    canvas.text({kMargin + x, y + 11}, text, style);
    width = std::max(width, x + text_width(text));
  };
  write(0, chart.title, "bold");
  for (const std::string& line : split(chart.caption, '\n')) {
    y += kLineHeight;
    write(0, line, "");
  }
  y += kLineHeight + 4;
  canvas.begin_group({kMargin, y});
  y += draw_chart(canvas, chart, chart_width) + 6;
  canvas.end_group();

  double x = 0;
  for (const KeyEntry& entry : chart_key({&chart, 1})) {
    const double entry_width = kSampleWidth + text_width(entry.meaning);
    if (x > 0 && x + entry_width > width) {
      x = 0;
      y += kLineHeight;
    }
    canvas.begin_group({kMargin + x, y});
    entry.draw_sample(canvas);
    canvas.end_group();
    write(x + kSampleWidth, entry.meaning, "");
    x += entry_width + 14;
  }

  const Point size{std::ceil(width + (2 * kMargin)), std::ceil(y + kLineHeight + kMargin)};
  return html(
             R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" viewBox="0 0 {} {}" )"
             R"(font-family="Helvetica, Arial, 'Liberation Sans', sans-serif" font-size="12" )"
             R"(stroke-linejoin="round"><desc>{}</desc><title>{}</title>)"
             R"(<rect width="{}" height="{}" fill="#fff"/>{}</svg>)"
             "\n",
             size.x, size.y, size.x, size.y, kMadeByUs, chart.title, size.x, size.y,
             canvas.drawing())
      .source();
}

}  // namespace ecocompute::page
