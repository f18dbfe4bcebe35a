// Escaping, so that a user's text stays text in HTML, SVG, Markdown and LaTeX. A string becomes
// Markup (HTML or SVG) only by being escaped. Tags come only from string literals that are checked
// at compile time, and from files built into the binary.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ecocompute::page {

/// A literal with a `{}` for each value, in text or within a double-quoted attribute.
template <std::size_t Holes>
struct Pattern {
  consteval Pattern(const char* literal) : text(literal) {
    std::size_t holes = 0;
    for (std::size_t at = 0; (at = text.find("{}", at)) != std::string_view::npos; at += 2) ++holes;
    if (holes != Holes) throw std::logic_error("a pattern needs one {} for each value");
  }

  std::string_view text;
};

class Markup {
 public:
  Markup() = default;
  Markup(std::string_view text);
  Markup(const std::string& text) : Markup(std::string_view(text)) {}
  Markup(const char* text) : Markup(std::string_view(text)) {}
  explicit Markup(int count) : source_(std::to_string(count)) {}
  explicit Markup(std::size_t count) : source_(std::to_string(count)) {}
  /// A coordinate, to a tenth of a pixel. Figures for the reader come from render/numbers.hpp.
  explicit Markup(double pixels);

  /// The unescaped content of a file built into the binary. `file` is one of the functions that
  /// ecocompute_embed generates in CMake.
  static Markup embedded(std::string_view (*file)());

  Markup& operator+=(const Markup& more);
  bool empty() const { return source_.empty(); }
  const std::string& source() const { return source_; }

 private:
  template <typename... Values>
  friend Markup html(Pattern<sizeof...(Values)> pattern, const Values&... values);

  static Markup fill(std::string_view pattern, std::initializer_list<Markup> values);

  std::string source_;
};

template <typename... Values>
Markup html(Pattern<sizeof...(Values)> pattern, const Values&... values) {
  return Markup::fill(pattern.text, {Markup(values)...});
}

/// Removes the first UTF-8 character of `text`, and returns its bytes. One that is malformed, that
/// XML forbids or that changes the direction of the text after it comes back as U+FFFD.
std::string_view take_character(std::string_view& text);

}  // namespace ecocompute::page

// Plain text in Markdown and LaTeX, so that a user's names stay text.

namespace ecocompute {

enum class Notation { markdown, latex };

/// The result is on one line, and LaTeX needs no package for it.
std::string escape_text(Notation notation, std::string_view text);

}  // namespace ecocompute
