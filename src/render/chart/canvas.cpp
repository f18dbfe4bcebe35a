#include "render/chart/canvas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "embedded/page_style.hpp"

namespace ecocompute::page {
namespace {

/// A character's rough width in ems. Helvetica, Arial and Liberation Sans share these widths.
double character_width(std::string_view character) {
  if (character == "·" || contains(" fijlt.,:;!|/'I", character)) return 0.3;
  if (contains("r()[]-", character)) return 0.35;
  if (character == "−" || character == "×") return 0.6;
  if (character.size() > 2) return character.size() == 3 ? 1.05 : 1.4;
  if (contains("mwMW@%", character)) return character == "w" ? 0.75 : 1;
  if (character.size() == 2 || (character[0] >= 'A' && character[0] <= 'Z')) return 0.74;
  return character == "&" ? 0.7 : 0.58;
}

/// How many classes page.css has for the colours of arms, and for their dashes.
constexpr int kArmColours = 8;
constexpr int kArmDashes = 4;

std::string arm_class(const ArmStyle& arm) {
  return arm.colour ? fmt::format(" arm{}", *arm.colour % kArmColours) : "";
}

using CssDeclarations = std::map<std::string, std::string>;

/// What page.css says of an element with these classes, in the light colours.
CssDeclarations light_declarations(const std::vector<std::string>& classes) {
  CssDeclarations found;
  for (const std::string& rule : split(embedded::page_style(), '}')) {
    const std::size_t brace = rule.find('{');
    const auto applies = [&](const std::string& selector) {
      return selector == ".paper" ||
             (selector[0] == '.' && std::ranges::count(classes, selector.substr(1)) > 0);
    };
    if (brace == std::string::npos ||
        std::ranges::none_of(split(rule.substr(0, brace), ','), applies))
      continue;
    for (const std::string& declaration : split(rule.substr(brace + 1), ';')) {
      const std::vector<std::string> parts = split(declaration, ':');
      if (parts.size() == 2) found[parts[0]] = parts[1];
    }
  }
  return found;
}

Markup plain_attributes(const std::string& style, bool is_text) {
  CssDeclarations found = light_declarations(split(style, ' '));
  found.try_emplace("fill", is_text ? "var(--ink)" : "none");
  Markup attributes;
  for (const char* name : {"fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray",
                           "stroke-linecap", "text-anchor", "font-weight"}) {
    std::string value = found[name];
    while (value.starts_with("var(")) value = found[value.substr(4, value.size() - 5)];
    if (!value.empty()) attributes += html(R"( {}="{}")", name, value);
  }
  return attributes;
}

}  // namespace

const Markup& Canvas::styled(const std::string& style, bool is_text) {
  const auto [entry, is_new] = attributes_.try_emplace({style, is_text});
  if (is_new) {
    entry->second = styling_ == Styling::classes ? html(R"( class="{}")", style)
                                                 : plain_attributes(style, is_text);
  }
  return entry->second;
}

Markup Canvas::tooltip(const std::string& tip) const {
  return tip.empty() || styling_ == Styling::attributes ? Markup() : html("<title>{}</title>", tip);
}

void Canvas::symbol(Point at, const Mark& mark, double scale) {
  const Symbol& symbol = mark.symbol;
  // Rounded as coordinates are, or the two arcs of a circle would not meet.
  const double r = std::round(10 * kMarkRadius * scale) / 10;
  const char* kind = "published";
  Markup outline;
  if (symbol.shape == Symbol::Shape::own) {
    const double d = 1.5 * r;
    kind = "own";
    outline = html("m0 {}l{} {} {} {} {} {}", -d, d, d, -d, d, -d, -d);
  } else if (symbol.shape == Symbol::Shape::doubtful) {
    kind = "doubtful";
    outline = html("m0 {}l{} {}h{}", -1.2 * r, 1.1 * r, 2 * r, -2.2 * r);
  } else {
    outline = html("m{} 0a{} {} 0 1 0 {} 0a{} {} 0 1 0 {} 0", -r, r, r, 2 * r, r, r, -2 * r);
  }
  const std::string style =
      fmt::format("mark {} {}{}", kind, colour_style(mark), symbol.single ? " single" : "");
  drawing_ += html(R"(<path{} d="M{} {}{}z">{}</path>)", styled(style), at.x, at.y, outline,
                   tooltip(mark.tip));
}

void Canvas::arrowhead(Point at, Point towards, const std::string& style, const std::string& tip) {
  const double step = 5 / std::hypot(towards.x, towards.y);
  const Point back{-step * towards.x, step * towards.y};
  drawing_ += html(R"(<path{} d="M{} {}L{} {} {} {}">{}</path>)", styled("beyond " + style),
                   at.x + back.x - back.y, at.y + back.y + back.x, at.x, at.y,
                   at.x + back.x + back.y, at.y + back.y - back.x, tooltip(tip));
}

void Canvas::line(const std::vector<Point>& points, const std::string& style) {
  Markup steps;
  for (const Point& point : points) steps += html("{},{} ", point.x, point.y);
  drawing_ += html(R"(<polyline{} points="{}"/>)", styled(style), steps);
}

void Canvas::whiskers(double left, double right, double y, const std::string& style) {
  drawing_ += html(R"(<path{} d="M{} {}v10m0 -5H{}m0 -5v10"/>)", styled("interval " + style), left,
                   y - 5, right);
}

void Canvas::box(const Box& box, const std::string& style) {
  drawing_ += html(R"(<rect{} x="{}" y="{}" width="{}" height="{}"/>)", styled(style), box.left,
                   box.top, box.width(), box.height());
}

void Canvas::text(Point at, const std::string& text, const char* style) {
  if (text.empty()) return;
  drawing_ += html(R"(<text{} x="{}" y="{}">{}</text>)", styled(style, true), at.x, at.y, text);
}

void Canvas::begin_group(Point origin) {
  drawing_ += html(R"svg(<g transform="translate({} {})">)svg", origin.x, origin.y);
}

void Canvas::end_group() { drawing_ += html("</g>"); }

std::string colour_style(const Mark& mark) {
  return tone_style(mark.symbol.tone) + arm_class(mark.arm);
}

std::string line_style(const Line& line) {
  std::string style = line.style + arm_class(line.arm);
  if (const auto colour = line.arm.colour; colour && std::string_view(line.style) == "series")
    style += fmt::format(" dash{}", (*colour + (*colour / kArmColours)) % kArmDashes);
  return style;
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
