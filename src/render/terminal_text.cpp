#include "render/terminal_text.hpp"

#include <fmt/color.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "render/line_breaks.hpp"

namespace ecocompute {
namespace {

/// On a narrower terminal lines run over, which reads better than a word on each line.
constexpr std::size_t kLeastRoomForWords = 20;
constexpr std::size_t kLabelGap = 2;

/// These are the terminal's own colours, so they suit a light theme as well as a dark one.
fmt::text_style tone_style(Tone tone) {
  switch (tone) {
    case Tone::strong:
      return fmt::emphasis::bold;
    case Tone::good:
      return fmt::emphasis::bold | fmt::fg(fmt::terminal_color::green);
    case Tone::caution:
      return fmt::fg(fmt::terminal_color::yellow);
    case Tone::bad:
      return fmt::emphasis::bold | fmt::fg(fmt::terminal_color::red);
    case Tone::faint:
      return fmt::emphasis::faint;
    case Tone::plain:
      break;
  }
  return {};
}

}  // namespace

std::string toned(std::string_view text, Tone tone, const Terminal& terminal) {
  if (!terminal.colour || text.empty()) return std::string(text);
  return fmt::format(tone_style(tone), "{}", text);
}

void TerminalText::paragraph(std::string_view sentences, Tone tone, std::size_t indent) {
  const std::size_t room = room_after(indent);
  for (const std::string& line : break_sentences(one_line(sentences), room, room))
    add_line(indent, line, tone);
}

void TerminalText::labelled(const LabelledLines& entries, std::size_t indent) {
  const std::size_t widest_margin = std::max(kLeastRoomForWords, (room_after(indent) / 3) + 1);
  std::size_t margin_width = kLabelGap;
  for (const auto& [label, words] : entries) {
    const std::size_t width = text_width(one_line(label)) + kLabelGap;
    if (!words.empty() && width <= widest_margin) margin_width = std::max(margin_width, width);
  }
  for (const auto& [label, words] : entries) {
    std::string margin = one_line(label);
    if (!words.empty() && text_width(margin) + kLabelGap > margin_width)
      paragraph(std::exchange(margin, {}), Tone::plain, indent);
    if (words.empty()) continue;
    margin.append(margin_width - text_width(margin), ' ');
    item(std::string(indent, ' ') + margin, words);
  }
}

void TerminalText::item(std::string_view marker, std::string_view words, Tone tone) {
  std::string margin = one_line(marker);
  const std::size_t margin_width = text_width(margin);
  const std::size_t room = room_after(margin_width);
  for (const std::string& line : break_sentences(one_line(words), room, room))
    add_line(0, std::exchange(margin, std::string(margin_width, ' ')) + line, tone);
}

void TerminalText::table(const Table& table, std::span<const Tone> row_tones, std::size_t indent) {
  paragraph(table.caption, Tone::plain, indent);
  for (const TableLine& line : break_table(table, room_after(indent))) {
    if (!line.row) {
      add_line(indent, line.text, Tone::strong);
    } else {
      add_line(indent, line.text,
               *line.row < row_tones.size() ? row_tones[*line.row] : Tone::plain);
    }
  }
  for (const std::string& note : table.notes) paragraph(note, Tone::plain, indent);
}

void TerminalText::command(std::string_view shell_line) {
  for (const std::string& line : break_command(one_line(shell_line), room_after(0)))
    add_line(0, line, Tone::plain);
}

std::size_t TerminalText::line_count() const {
  return static_cast<std::size_t>(std::ranges::count(text_, '\n'));
}

void TerminalText::add_line(std::size_t indent, std::string_view line, Tone tone) {
  if (std::exchange(wants_blank_line_, false)) text_ += '\n';
  if (!line.empty()) text_.append(indent, ' ');
  text_ += toned(line, tone, terminal_) + '\n';
}

std::size_t TerminalText::room_after(std::size_t indent) const {
  return std::max(terminal_.columns, indent + kLeastRoomForWords) - indent;
}

}  // namespace ecocompute
