// A shell command with its quotes taken off, which still knows where each character was typed.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace ecocompute {

class ShellLine {
 public:
  /// A stretch of text(), and the variable that is to give it.
  struct Replacement {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::string variable;
  };

  explicit ShellLine(std::string_view typed);

  const std::string& text() const { return text_; }
  /// These take a position in text().
  bool is_quoted(std::size_t at) const { return origins_[at].quote != 0 || origins_[at].escaped; }
  bool ends_word(std::size_t at) const;
  /// Whether the shell puts a variable's value or a command's output here.
  bool expands(std::size_t at) const;

  /// The command as it was typed, but with a variable in the place of each replacement. These must
  /// be in ascending order. The command does the same as before once each variable holds the text
  /// that it replaced.
  std::string with_variables(const std::vector<Replacement>& replacements) const;

 private:
  struct Origin {
    std::size_t at = 0;
    /// The quote that it stands in, or 0.
    char quote = 0;
    bool escaped = false;
  };

  std::string typed_;
  std::string text_;
  std::vector<Origin> origins_;
};

}  // namespace ecocompute
