#include "render/notation.hpp"

#include <cctype>
#include <map>

#include "core/text.hpp"
#include "render/page/markup.hpp"

namespace ecocompute {
namespace {

std::string in_latex(std::string_view character, std::string_view rest) {
  // LaTeX would take a bracket or a star as an option of a \\ before it, and the babel package
  // gives the double quote a meaning of its own.
  static const std::map<std::string_view, const char*> commands{{"\\", "\\textbackslash{}"},
                                                                {"~", "\\textasciitilde{}"},
                                                                {"^", "\\textasciicircum{}"},
                                                                {"<", "\\textless{}"},
                                                                {">", "\\textgreater{}"},
                                                                {"|", "\\textbar{}"},
                                                                {"`", "\\textasciigrave{}"},
                                                                {"\"", "\\texttt{\\char34}"},
                                                                {"[", "{[}"},
                                                                {"]", "{]}"},
                                                                {"*", "{*}"},
                                                                {"−", "$-$"},
                                                                {"×", "$\\times$"},
                                                                {"·", "$\\cdot$"},
                                                                {"\uFFFD", "?"}};
  if (const auto found = commands.find(character); found != commands.end()) return found->second;
  if (character == "-" && rest.starts_with('-')) return "-{}";
  return (contains("#$%&_{}", character) ? "\\" : "") + std::string(character);
}

std::string in_markdown(std::string_view character, std::string_view rest, bool after_word) {
  // Between letters an underscore is no emphasis, and Q4_K_M should stay easy to read.
  if (character == "_" && after_word && !rest.empty() && std::isalnum(rest[0] & 0xFF) != 0)
    return "_";
  // On GitHub, @name notifies that user even if it is escaped, so a zero-width space follows.
  if (character == "@") return "@&#8203;";
  return (contains("\\`*_[]<>|~&#$", character) ? "\\" : "") + std::string(character);
}

}  // namespace

std::string escaped_for(Notation notation, std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    std::string_view character = page::take_character(text);
    if (character == "\n" || character == "\t") character = " ";
    const bool after_word = !escaped.empty() && std::isalnum(escaped.back() & 0xFF) != 0;
    escaped += notation == Notation::latex ? in_latex(character, text)
                                           : in_markdown(character, text, after_word);
  }
  return escaped;
}

}  // namespace ecocompute
