#include "render/text/screen.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "render/line_breaks.hpp"
#include "render/numbers.hpp"

namespace ecocompute {
namespace {

/// Puts a space into each word that is wider than a line, such as a long path, after a slash if it
/// has one there.
std::string with_long_words_split(std::string text, std::size_t width) {
  std::size_t word_start = 0;
  std::size_t columns = 0;
  for (std::size_t at = 0; at < text.size(); at += character_at(text, at).size()) {
    columns += text_width(character_at(text, at));
    if (text[at] != ' ' && columns > width) {
      const std::size_t slash = text.rfind('/', at - 1);
      if (slash != std::string::npos && slash > word_start) at = slash + 1;
      text.insert(at, " ");
    }
    if (text[at] == ' ') {
      word_start = at + 1;
      columns = 0;
    }
  }
  return text;
}

void write_sentences(TerminalText& text, const std::string& sentences, Tone tone,
                     std::size_t indent = 0) {
  const std::size_t width = std::max(text.terminal().columns, kScreenColumns) - indent;
  text.paragraph(with_long_words_split(one_line(sentences), width), tone, indent);
}

bool has_a_line_for_each_row(const std::vector<TableLine>& lines, std::size_t rows) {
  const auto is_of_a_row = [](const TableLine& line) { return line.row.has_value(); };
  return static_cast<std::size_t>(std::ranges::count_if(lines, is_of_a_row)) <= rows;
}

/// Writes the rows at the positions `shown`, which are in rising order.
void write_screen_table(TerminalText& text, const ScreenTable& whole,
                        const std::vector<std::size_t>& shown, Detail detail) {
  Table table{whole.columns};
  for (const std::size_t at : shown) table.rows.push_back(whole.rows[at].cells);
  const std::size_t width = text.terminal().columns;
  std::vector<TableLine> lines = break_table(table, width);
  for (const std::size_t spare : whole.spare_columns) {
    if (detail == Detail::verbose || has_a_line_for_each_row(lines, shown.size())) break;
    for (TableRow& row : table.rows) row[spare].clear();
    lines = break_table(table, width);
  }
  std::string heading;
  for (const TableLine& line : lines) {
    const ScreenRow* row = line.row ? &whole.rows[shown[*line.row]] : nullptr;
    const std::string own_heading = row != nullptr ? row->heading : "";
    if (std::exchange(heading, own_heading) != own_heading)
      write_sentences(text, heading, Tone::strong);
    if (line.text.empty()) text.blank_line();
    write_sentences(text, line.text, row != nullptr ? row->tone : Tone::strong);
  }
}

std::vector<std::size_t> rows_by_priority(const ScreenTable& table) {
  std::vector<std::size_t> order(table.rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t at) { return table.rows[at].priority; });
  return order;
}

}  // namespace

std::string more_in_verbose(std::size_t count, const std::string& noun) {
  return "--verbose shows " + format_count(count, "more " + noun) + ".";
}

std::size_t screen_height(const ScreenTable& table) {
  std::vector<std::size_t> shown;
  for (std::size_t at = 0; at < table.rows.size(); ++at) {
    if (table.rows[at].priority != Priority::verbose) shown.push_back(at);
  }
  TerminalText text({.columns = kScreenColumns});
  write_screen_table(text, table, shown, Detail::plain);
  return text.line_count();
}

void Screen::paragraph(std::string sentences, Priority priority, Tone tone, std::size_t indent) {
  if (sentences.empty()) return;
  parts_.push_back(
      {{priority},
       [sentences = std::move(sentences), tone, indent](TerminalText& text, std::size_t steps) {
         if (steps > 0) write_sentences(text, sentences, tone, indent);
       }});
}

void Screen::paragraph_or_brief(std::string sentences, std::string brief, Priority priority,
                                Tone tone) {
  paragraphs_or_brief({std::move(sentences)}, std::move(brief), priority, tone);
}

void Screen::paragraphs_or_brief(std::vector<std::string> paragraphs, std::string brief,
                                 Priority priority, Tone tone) {
  parts_.push_back({{priority},
                    [paragraphs = std::move(paragraphs), brief = std::move(brief), tone](
                        TerminalText& text, std::size_t steps) {
                      if (steps == 0) return write_sentences(text, brief, tone);
                      for (const std::string& each : paragraphs) write_sentences(text, each, tone);
                    }});
}

void Screen::table(ScreenTable table) {
  std::vector<std::size_t> order = rows_by_priority(table);
  Part& part = parts_.emplace_back();
  for (const std::size_t at : order) part.steps.push_back(table.rows[at].priority);
  part.write = [table = std::move(table), order = std::move(order), detail = detail_](
                   TerminalText& text, std::size_t steps) {
    const auto first_hidden = order.begin() + static_cast<std::ptrdiff_t>(steps);
    std::vector<std::size_t> shown(order.begin(), first_hidden);
    std::vector<std::size_t> hidden(first_hidden, order.end());
    std::ranges::sort(shown);
    std::ranges::sort(hidden);
    write_screen_table(text, table, shown, detail);
    if (!hidden.empty()) write_sentences(text, table.name_hidden_rows(hidden), Tone::faint);
  };
}

void Screen::next_step(std::string lead, std::string shell_line, std::string needs) {
  parts_.push_back({{Priority::next_step},
                    [lead = std::move(lead), shell_line = std::move(shell_line),
                     needs = std::move(needs)](TerminalText& text, std::size_t steps) {
                      if (steps == 0) {
                        text.paragraph("Add --verbose to see the command for the next step.");
                        return;
                      }
                      write_sentences(text, lead + (needs.empty() ? ":" : ", run this. " + needs),
                                      Tone::plain);
                      text.command(shell_line);
                    }});
}

void Screen::blank_line(Priority priority) {
  parts_.push_back({{priority},
                    [](TerminalText& text, std::size_t steps) {
                      if (steps > 0) text.blank_line();
                    },
                    true});
}

std::vector<std::size_t> Screen::steps_that_fit() const {
  // A blank line counts only between two others.
  const auto height = [](const Part& part, std::size_t steps) {
    TerminalText text({.columns = kScreenColumns});
    text.paragraph("above");
    part.write(text, steps);
    text.paragraph("below");
    return text.line_count() - 2;
  };
  std::vector<std::size_t> taken;
  std::vector<std::size_t> heights;
  for (const Part& part : parts_) {
    taken.push_back(std::ranges::count(part.steps, Priority::always));
    heights.push_back(height(part, taken.back()));
  }
  // Blank lines with nothing between them become one.
  const auto all_lines = [&] {
    std::size_t lines = 0;
    bool follows_blank_line = false;
    for (std::size_t at = 0; at < parts_.size(); ++at) {
      if (heights[at] == 0) continue;
      const bool is_blank = parts_[at].is_blank_line;
      if (!(std::exchange(follows_blank_line, is_blank) && is_blank)) lines += heights[at];
    }
    return lines;
  };
  for (const Priority priority : {Priority::next_step, Priority::first_rows, Priority::spacing,
                                  Priority::high, Priority::medium, Priority::low}) {
    for (std::size_t at = 0; at < parts_.size(); ++at) {
      const Part& part = parts_[at];
      while (taken[at] < part.steps.size() && part.steps[taken[at]] == priority) {
        const std::size_t most =
            std::max(all_lines(), priority == Priority::low ? kUncrowdedLines : kScreenLines);
        const std::size_t before = std::exchange(heights[at], height(part, taken[at] + 1));
        if (all_lines() > most) {
          heights[at] = before;
          break;
        }
        ++taken[at];
      }
    }
  }
  return taken;
}

std::string Screen::text() const {
  const std::vector<std::size_t> taken =
      is_verbose() ? std::vector<std::size_t>() : steps_that_fit();
  TerminalText text(terminal_);
  for (std::size_t at = 0; at < parts_.size(); ++at)
    parts_[at].write(text, is_verbose() ? parts_[at].steps.size() : taken[at]);
  return text.text();
}

}  // namespace ecocompute
