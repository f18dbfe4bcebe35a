// Plain text as LaTeX that pdflatex sets with no package, and the room that it takes on the page.
#pragma once

#include <string>
#include <string_view>

namespace ecocompute {

/// The widest stretch of text that a paragraph can keep whole without running into the margin.
inline constexpr double kWidestWordEm = 13;

/// The text on one line. A word that is wider than `widest_word_em` gets places where LaTeX may
/// break it. A character that the default fonts lack is written as its code point: "[U+6A21]".
std::string escape_latex(std::string_view text, double widest_word_em = kWidestWordEm);

/// The width of the text in LaTeX's default font, in ems, which makes it the same at every size.
double latex_width_em(std::string_view text);

}  // namespace ecocompute
