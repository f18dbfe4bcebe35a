#include "render/markup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cmath>

#include "base/text.hpp"
#include "render/latex_text.hpp"

namespace ecocompute::page {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";

bool may_be_shown(char32_t code, std::size_t bytes) {
  constexpr std::array<char32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  const auto within = [&](char32_t first, char32_t last) { return code >= first && code <= last; };
  const bool malformed = !within(kLeastOfLength.at(bytes), 0x10FFFF) || within(0xD800, 0xDFFF);
  const bool control = (code < 0x20 && code != '\n' && code != '\t') || within(0x7F, 0x9F);
  const bool changes_direction = within(0x202A, 0x202E) || within(0x2066, 0x2069);
  return !malformed && !control && !changes_direction && !within(0xFFFE, 0xFFFF);
}

std::string_view escaped(std::string_view character) {
  switch (character[0]) {
    case '&':
      return "&amp;";
    case '<':
      return "&lt;";
    case '>':
      return "&gt;";
    case '"':
      return "&quot;";
    case '\'':
      return "&#39;";
    default:
      return character;
  }
}

}  // namespace

std::string_view take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto announced = static_cast<std::size_t>(std::countl_one(lead));
  char32_t code = lead & (0x7FU >> announced);
  std::size_t length = 1;
  for (; length < announced && length < text.size() && (text[length] & 0xC0) == 0x80; ++length) {
    code = (code << 6U) | (static_cast<unsigned char>(text[length]) & 0x3FU);
  }
  const std::string_view character = text.substr(0, length);
  text.remove_prefix(length);
  const bool whole = announced == 0 || (length == announced && length >= 2 && length <= 4);
  return whole && may_be_shown(code, length) ? character : kReplacement;
}

Markup::Markup(std::string_view text) {
  // Nearly all text is plain ASCII, which is copied in runs. A large page holds a megabyte of it.
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && escaped({&c, 1}).size() == 1; };
  while (!text.empty()) {
    const auto plain =
        static_cast<std::size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
    source_ += text.substr(0, plain);
    text.remove_prefix(plain);
    if (!text.empty()) source_ += escaped(take_character(text));
  }
}

Markup::Markup(double pixels) : source_(fmt::to_string((std::round(pixels * 10) / 10) + 0.0)) {}

Markup Markup::embedded(std::string_view (*file)()) {
  Markup markup;
  markup.source_ = file();
  return markup;
}

Markup& Markup::operator+=(const Markup& more) {
  source_ += more.source_;
  return *this;
}

Markup Markup::fill(std::string_view pattern, std::initializer_list<Markup> values) {
  Markup filled;
  for (const Markup& value : values) {
    const std::size_t hole = pattern.find("{}");
    filled.source_ += pattern.substr(0, hole);
    filled += value;
    pattern.remove_prefix(hole + 2);
  }
  filled.source_ += pattern;
  return filled;
}

}  // namespace ecocompute::page

namespace ecocompute {
namespace {

std::string in_markdown(std::string_view character, std::string_view rest, bool after_word) {
  // Between letters an underscore is no emphasis, and Q4_K_M should stay easy to read.
  if (character == "_" && after_word && !rest.empty() && std::isalnum(rest[0] & 0xFF) != 0)
    return "_";
  // On GitHub, @name notifies that user even if it is escaped, so a zero-width space follows.
  if (character == "@") return "@&#8203;";
  return (contains("\\`*_[]<>|~&#$", character) ? "\\" : "") + std::string(character);
}

}  // namespace

std::string escape_text(Notation notation, std::string_view text) {
  if (notation == Notation::latex) return escape_latex(text);
  std::string escaped;
  while (!text.empty()) {
    std::string_view character = page::take_character(text);
    if (character == "\n" || character == "\t") character = " ";
    const bool after_word = !escaped.empty() && std::isalnum(escaped.back() & 0xFF) != 0;
    escaped += in_markdown(character, text, after_word);
  }
  return escaped;
}

}  // namespace ecocompute
