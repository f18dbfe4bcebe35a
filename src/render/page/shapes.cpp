#include "render/page/shapes.hpp"

#include <cmath>

#include "core/text.hpp"

namespace ecocompute::page {
namespace {

/// In ems, after Helvetica, whose widths Arial and Liberation Sans share.
double character_width(std::string_view character) {
  if (character == "·" || contains(" fijlt.,:;!|/'I", character)) return 0.3;
  if (contains("r()[]-", character)) return 0.35;
  if (character == "−" || character == "×") return 0.6;
  if (character.size() > 2) return character.size() == 3 ? 1.05 : 1.4;
  if (contains("mwMW@%", character)) return character == "w" ? 0.75 : 1;
  if (character.size() == 2 || (character[0] >= 'A' && character[0] <= 'Z')) return 0.74;
  return character == "&" ? 0.7 : 0.58;
}

}  // namespace

const char* class_of(Tone tone) {
  if (tone == Tone::plain) return "plain";
  return tone == Tone::saves ? "saves" : "costs";
}

Markup draw_mark(Point at, const Mark& mark, const std::string& tip, double scale) {
  // Rounded as coordinates are, or the two arcs of a circle would not meet.
  const double r = std::round(10 * kMarkRadius * scale) / 10;
  const char* kind = "published";
  Markup outline = html("m{} 0a{} {} 0 1 0 {} 0a{} {} 0 1 0 {} 0", -r, r, r, 2 * r, r, r, -2 * r);
  if (mark.shape == Mark::Shape::own) {
    const double d = 1.5 * r;
    kind = "own";
    outline = html("m0 {}l{} {} {} {} {} {}", -d, d, d, -d, d, -d, -d);
  } else if (mark.shape == Mark::Shape::doubtful) {
    kind = "doubtful";
    outline = html("m0 {}l{} {}h{}", -1.2 * r, 1.1 * r, 2 * r, -2.2 * r);
  }
  return html(R"(<path class="mark {} {}{}" d="M{} {}{}z">{}</path>)", kind, class_of(mark.tone),
              mark.single ? " single" : "", at.x, at.y, outline,
              tip.empty() ? Markup() : html("<title>{}</title>", tip));
}

Markup draw_line(const std::vector<Point>& points, const char* style) {
  Markup steps;
  for (const Point& point : points) steps += html("{},{} ", point.x, point.y);
  return html(R"(<polyline class="{}" points="{}"/>)", style, steps);
}

Markup draw_box(const Box& box, const char* style) {
  if (box.width() <= 0 || box.height() <= 0) return {};
  return html(R"(<rect class="{}" x="{}" y="{}" width="{}" height="{}"/>)", style, box.left,
              box.top, box.width(), box.height());
}

Markup draw_text(Point at, const std::string& text, const char* style) {
  if (text.empty()) return {};
  return html(R"(<text class="{}" x="{}" y="{}">{}</text>)", style, at.x, at.y, text);
}

Markup draw_svg(double width, double height, const Markup& content) {
  return html(R"(<svg viewBox="0 0 {} {}" aria-hidden="true">{}</svg>)", width, height, content);
}

double text_width(std::string_view text) {
  double ems = 0;
  while (!text.empty()) ems += character_width(take_character(text));
  return ems * kTextHeight;
}

std::string shortened(const std::string& text, double width) {
  if (text_width(text) <= width) return text;
  std::vector<std::string_view> characters;
  for (std::string_view rest = text; !rest.empty();) characters.push_back(take_character(rest));
  std::string head;
  std::string tail;
  width -= text_width("…");
  for (std::size_t i = 0; 2 * i + 1 < characters.size(); ++i) {
    const std::string_view last = characters[characters.size() - 1 - i];
    width -= text_width(characters[i]) + text_width(last);
    if (width < 0) break;
    head += characters[i];
    tail.insert(0, last);
  }
  return head + "…" + tail;
}

}  // namespace ecocompute::page
