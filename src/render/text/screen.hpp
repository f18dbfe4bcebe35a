// An answer that fits one screen. Its parts say how much they matter, and the least important ones
// are shortened or left to --verbose until the rest fits.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "render/table.hpp"
#include "render/terminal_text.hpp"

namespace ecocompute {

inline constexpr std::size_t kScreenLines = 24;
/// What matters little is added only while the answer stays this short.
inline constexpr std::size_t kUncrowdedLines = 19;
/// What is shown is chosen for this width, so that every terminal shows the same sentences and
/// rows.
inline constexpr std::size_t kScreenColumns = 80;

enum class Detail { plain, verbose };

/// The order in which parts get the room that is left. Equals get it from the top down.
enum class Priority { always, next_step, first_rows, spacing, high, medium, low, verbose };

struct ScreenRow {
  TableRow cells;
  Priority priority = Priority::always;
  Tone tone = Tone::plain;
  /// A line above the row, unless the row before has the same one.
  std::string heading;
};

struct ScreenTable {
  std::vector<TableColumn> columns;
  std::vector<ScreenRow> rows;
  /// The columns that a plain answer gives up, in this order, until each row fits on a line.
  std::vector<std::size_t> spare_columns;
  /// The sentence that names or counts the rows at these positions, which are not shown.
  std::function<std::string(const std::vector<std::size_t>&)> name_hidden_rows;
};

/// "--verbose shows 3 more formats.", for the noun "format".
std::string more_in_verbose(std::size_t count, const std::string& noun);

/// The lines that the table takes on a screen, with all the rows that a plain answer may show.
std::size_t screen_height(const ScreenTable& table);

class Screen {
 public:
  Screen(const Terminal& terminal, Detail detail) : terminal_(terminal), detail_(detail) {}

  bool is_verbose() const { return detail_ == Detail::verbose; }

  /// An empty text adds nothing.
  void paragraph(std::string sentences, Priority priority = Priority::always,
                 Tone tone = Tone::plain, std::size_t indent = 0);
  /// Sentences for which `brief` stands where there is no room for them.
  void paragraph_or_brief(std::string sentences, std::string brief, Priority priority,
                          Tone tone = Tone::plain);
  /// Several paragraphs that are shown all together, or else give way to `brief`.
  void paragraphs_or_brief(std::vector<std::string> paragraphs, std::string brief,
                           Priority priority, Tone tone);
  void table(ScreenTable table);
  /// The next step: words that lead to a command, the command, and what it needs to run. The
  /// command is shown last.
  void next_step(std::string lead, std::string shell_line, std::string needs = {});
  void blank_line(Priority priority = Priority::spacing);

  /// A plain answer is longer than a screen only if what must always be shown is.
  std::string text() const;

 private:
  /// A part grows in steps, each of which has a priority. `write` is given how many were taken.
  struct Part {
    std::vector<Priority> steps;
    std::function<void(TerminalText&, std::size_t)> write;
    bool is_blank_line = false;
  };

  std::vector<std::size_t> steps_that_fit() const;

  Terminal terminal_;
  Detail detail_;
  std::vector<Part> parts_;
};

}  // namespace ecocompute
