// Text for a terminal: sentences, tables and commands that fit its width, with a little emphasis.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "render/table.hpp"

namespace ecocompute {

/// What text is laid out for. The default is a pipe or a file.
struct Terminal {
  std::size_t columns = 80;
  bool colour = false;
};

/// Emphasis only guides the eye. The words must say the same without it.
enum class Tone { plain, strong, good, caution, bad, faint };

/// `text` in that tone, if the terminal has colour.
std::string toned(std::string_view text, Tone tone, const Terminal& terminal);

/// Collects an answer. Everything given to it is plain text, in which control characters become
/// spaces, so users' names cannot steer the terminal. Nothing is ever cut: what is too wide goes on
/// in the next line, and only a single word that is wider than the terminal runs over.
class TerminalText {
 public:
  using LabelledLines = std::vector<std::pair<std::string, std::string>>;

  explicit TerminalText(const Terminal& terminal) : terminal_(terminal) {}

  /// Sentences, wrapped between words. An empty text adds nothing.
  void paragraph(std::string_view sentences, Tone tone = Tone::plain, std::size_t indent = 0);
  /// Labels in a column, each with its text wrapped beside it. Entries with no text are left out.
  /// A label that would take over a third of the line stands above its text.
  void labelled(const LabelledLines& entries, std::size_t indent = 2);
  /// A marker such as "  - ", which is written as it is, and words that are wrapped beside it.
  void item(std::string_view marker, std::string_view words, Tone tone = Tone::plain);
  /// A table with its caption and notes. `row_tones` may be shorter than the rows.
  void table(const Table& table, std::span<const Tone> row_tones = {}, std::size_t indent = 0);
  /// A shell command, indented, and continued with backslashes so that it can be pasted whole.
  void command(std::string_view shell_line);
  /// Separates what follows from what came before. It adds nothing at either end, or twice.
  void blank_line() { wants_blank_line_ = !text_.empty(); }

  const Terminal& terminal() const { return terminal_; }
  std::size_t line_count() const;
  const std::string& text() const { return text_; }

 private:
  void add_line(std::size_t indent, std::string_view line, Tone tone);
  std::size_t room_after(std::size_t indent) const;

  Terminal terminal_;
  std::string text_;
  bool wants_blank_line_ = false;
};

}  // namespace ecocompute
