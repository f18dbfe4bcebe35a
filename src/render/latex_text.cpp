#include "render/latex_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "render/markup.hpp"

namespace ecocompute {
namespace {

/// The widths of the characters from the space to the tilde, in hundredths of an em. They are those
/// of cmr10.tfm, and of the commands that stand for LaTeX's special characters.
constexpr std::array<int, 95> kAsciiWidths{
    33, 28, 53, 83, 50, 83, 78, 28,  39, 39, 50, 78, 28, 33, 28, 50, 50, 50, 50, 50, 50, 50, 50, 50,
    50, 50, 28, 28, 78, 78, 78, 47,  78, 75, 71, 72, 76, 68, 65, 78, 75, 36, 51, 78, 63, 92, 75, 78,
    68, 78, 74, 56, 72, 75, 75, 103, 75, 75, 61, 28, 50, 28, 50, 36, 50, 50, 56, 44, 56, 44, 31, 50,
    56, 28, 31, 53, 28, 83, 56, 50,  56, 53, 39, 39, 39, 56, 53, 72, 53, 53, 44, 50, 28, 50, 50};

/// No letter with an accent is wider than this.
constexpr double kWideLetterEm = 1.03;

struct LatexCharacter {
  std::string source;
  double width_em = 0;
};

double ascii_width_em(std::string_view ascii) {
  int hundredths = 0;
  for (const char each : ascii) hundredths += kAsciiWidths.at(static_cast<std::size_t>(each - ' '));
  return hundredths / 100.0;
}

char32_t code_point(std::string_view character) {
  char32_t code = static_cast<unsigned char>(character[0]) & (0x7FU >> character.size());
  for (const char each : character.substr(1))
    code = (code << 6U) | (static_cast<unsigned char>(each) & 0x3FU);
  return code;
}

/// LaTeX reads the Latin letters and signs as UTF-8, but its default font encoding lacks a few.
bool is_in_default_fonts(char32_t code) {
  constexpr std::u32string_view kMissing = U"«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų";
  return code >= 0xA0 && code <= 0x17E && kMissing.find(code) == std::u32string_view::npos;
}

LatexCharacter ascii_in_latex(char character, std::string_view rest) {
  // LaTeX would take a bracket or a star as an option of a \\ before it, and the babel package
  // gives the double quote a meaning of its own.
  static const std::map<char, const char*> commands{{'\\', "\\textbackslash{}"},
                                                    {'~', "\\textasciitilde{}"},
                                                    {'^', "\\textasciicircum{}"},
                                                    {'<', "\\textless{}"},
                                                    {'>', "\\textgreater{}"},
                                                    {'|', "\\textbar{}"},
                                                    {'`', "\\textasciigrave{}"},
                                                    {'"', "\\texttt{\\char34}"},
                                                    {'[', "{[}"},
                                                    {']', "{]}"},
                                                    {'*', "{*}"}};
  const std::string plain(1, character < ' ' ? ' ' : character);
  const double width_em = ascii_width_em(plain);
  if (const auto found = commands.find(character); found != commands.end())
    return {found->second, width_em};
  if (character == '-' && rest.starts_with('-')) return {"-{}", width_em};
  return {(contains("#$%&_{}", plain) ? "\\" : "") + plain, width_em};
}

/// Removes the first character of `text`.
LatexCharacter take_latex_character(std::string_view& text) {
  static const std::map<std::string_view, LatexCharacter> signs{
      {"−", {"$-$", 0.78}},        {"×", {"$\\times$", 0.78}}, {"·", {"$\\cdot$", 0.28}},
      {"†", {"$^\\dagger$", 0.5}}, {"–", {"--{}", 0.5}},       {"—", {"---{}", 1}},
      {"‘", {"{`}", 0.28}},        {"’", {"{'}", 0.28}},       {"“", {"{``}", 0.5}},
      {"”", {"{''}", 0.5}},        {"…", {"\\dots{}", 1.4}},   {"\u00A0", {"~", 0.33}},
      {"\uFFFD", {"?", 0.47}}};
  const std::string_view character = page::take_character(text);
  if (character.size() == 1) return ascii_in_latex(character[0], text);
  if (const auto found = signs.find(character); found != signs.end()) return found->second;
  const char32_t code = code_point(character);
  if (is_in_default_fonts(code)) return {std::string(character), kWideLetterEm};
  const std::string name = fmt::format("[U+{:04X}]", static_cast<unsigned>(code));
  return {"{" + name + "}", ascii_width_em(name)};
}

/// Removes the text up to the next place where LaTeX breaks lines by itself.
std::string_view take_unbroken(std::string_view& text) {
  const std::size_t end = std::min(text.find_first_of(" \n\t-"), text.size() - 1) + 1;
  const std::string_view word = text.substr(0, end);
  text.remove_prefix(end);
  return word;
}

}  // namespace

std::string escape_latex(std::string_view text, double widest_word_em) {
  std::string source;
  for (std::string_view ahead = text; !ahead.empty();) {
    const bool needs_breaks = latex_width_em(take_unbroken(ahead)) > widest_word_em;
    double unbroken_em = 0;
    bool after_separator = false;
    while (text.size() > ahead.size()) {
      const bool is_separator = text[0] == '/' || text[0] == '_';
      const LatexCharacter character = take_latex_character(text);
      unbroken_em += character.width_em;
      if (needs_breaks && (after_separator || unbroken_em > widest_word_em / 2)) {
        source += "\\allowbreak{}";
        unbroken_em = character.width_em;
      }
      source += character.source;
      after_separator = is_separator;
    }
  }
  return source;
}

double latex_width_em(std::string_view text) {
  double width_em = 0;
  while (!text.empty()) width_em += take_latex_character(text).width_em;
  return width_em;
}

}  // namespace ecocompute
