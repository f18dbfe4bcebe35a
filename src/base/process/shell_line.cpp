#include "base/process/shell_line.hpp"

#include "base/text.hpp"

namespace ecocompute {

ShellLine::ShellLine(std::string_view typed) : typed_(typed) {
  struct Nesting {
    char closer;
    char quote_outside;
  };
  // Quoting starts afresh inside $(...) and `...`.
  std::vector<Nesting> nestings;
  char quote = 0;
  for (std::size_t at = 0; at < typed.size(); ++at) {
    const char c = typed[at];
    const bool escapes = c == '\\' && quote != '\'' && at + 1 < typed.size() &&
                         (quote == 0 || contains("$`\"\\\n", typed.substr(at + 1, 1)));
    if (escapes) {
      if (typed[++at] == '\n') continue;
      text_ += typed[at];
      origins_.push_back({at, quote, true});
    } else if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      const bool substitutes =
          c == '(' && quote == '"' && text_.ends_with('$') && !origins_.back().escaped;
      text_ += c;
      origins_.push_back({at, quote});
      if (quote == 0 && !nestings.empty() && c == nestings.back().closer) {
        quote = nestings.back().quote_outside;
        nestings.pop_back();
      } else if (substitutes || (c == '(' && quote == 0) || (c == '`' && quote != '\'')) {
        nestings.push_back({c == '`' ? '`' : ')', quote});
        quote = 0;
      }
    }
  }
}

bool ShellLine::ends_word(std::size_t at) const {
  return at >= text_.size() ||
         (!is_quoted(at) && std::string_view(" \t\n;&|()<>`").find(text_[at]) != std::string::npos);
}

bool ShellLine::expands(std::size_t at) const {
  if (origins_[at].quote == '\'' || origins_[at].escaped) return false;
  return text_[at] == '`' || (text_[at] == '$' && at + 1 < text_.size() && text_[at + 1] != ' ' &&
                              origins_[at + 1].at == origins_[at].at + 1);
}

std::string ShellLine::with_variables(const std::vector<Replacement>& replacements) const {
  std::string line;
  std::size_t done = 0;
  for (const auto& [begin, end, variable] : replacements) {
    const Origin& first = origins_[begin];
    const Origin& last = origins_[end - 1];
    line += typed_.substr(done, first.at - (first.escaped ? 1 : 0) - done);
    done = last.at + 1;
    // A variable stands in double quotes. Single ones that would be left empty are dropped.
    if (first.quote == '\'' && line.ends_with('\'')) {
      line.back() = '"';
    } else if (first.quote != '"') {
      line += first.quote == 0 ? "\"" : "'\"";
    }
    line += "${" + variable + "}";
    if (last.quote != '"') line += '"';
    if (last.quote == '\'' && typed_[done] == '\'') {
      ++done;
    } else if (last.quote == '\'') {
      line += '\'';
    }
  }
  return line + typed_.substr(done);
}

}  // namespace ecocompute
