#include "render/line_breaks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/text.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kColumnGap = 2;
/// Words in a narrower column would stand one on each line.
constexpr std::size_t kNarrowestWordColumn = 18;

/// The words of a shell line as they are written, with their quotes.
std::vector<std::string> written_words(std::string_view line) {
  std::vector<std::string> words(1);
  char quote = 0;
  bool escaped = false;
  for (const char each : line) {
    if (each == ' ' && quote == 0 && !escaped) {
      if (!words.back().empty()) words.emplace_back();
      continue;
    }
    words.back() += each;
    if (!escaped && (each == '\'' || each == '"') && (quote == 0 || quote == each))
      quote = quote == 0 ? each : '\0';
    escaped = !escaped && each == '\\' && quote != '\'';
  }
  return words;
}

/// Joins each flag with its value, if the two fit on a line or the value takes several anyway.
std::vector<std::string> flags_with_values(const std::vector<std::string>& words,
                                           std::size_t width) {
  std::vector<std::string> groups;
  bool follows_flag = false;
  for (const std::string& word : words) {
    const bool is_flag = word.starts_with("--");
    const bool is_broken_anyway = text_width(word) > width && contains(word, " ");
    if (follows_flag && !is_flag &&
        (is_broken_anyway || text_width(groups.back()) + 1 + text_width(word) <= width)) {
      groups.back() += " " + word;
    } else {
      groups.push_back(word);
    }
    follows_flag = is_flag;
  }
  return groups;
}

/// A place inside a word at which a backslash can end the line.
struct WordBreak {
  std::size_t at = 0;
  /// Whether single quotes must be closed before the backslash, and opened again after it.
  bool in_quotes = false;
};

/// The last space inside single quotes that leaves room to end the line. Failing that it is the
/// last slash, and failing that the last character.
std::optional<WordBreak> break_in_word(const std::string& line, std::size_t width) {
  std::array<std::optional<WordBreak>, 3> found;
  char quote = 0;
  std::size_t columns = 0;
  const std::size_t first = line.find_first_not_of(' ');
  for (std::size_t at = 0; at < line.size();) {
    const char each = line[at];
    // An escaped character stays with its backslash.
    const bool escapes = each == '\\' && quote != '\'' && at + 1 < line.size();
    const std::size_t bytes =
        escapes ? 1 + character_at(line, at + 1).size() : character_at(line, at).size();
    if ((each == '\'' || each == '"') && (quote == 0 || quote == each))
      quote = quote == 0 ? each : '\0';
    columns += text_width(std::string_view(line).substr(at, bytes));
    at += bytes;
    if (columns + 2 > width || at == line.size()) break;
    if (at <= first + 2) continue;
    const WordBreak place{at, quote == '\''};
    // A break near the start would waste most of the line.
    const bool is_late = 3 * columns > width;
    if (is_late && each == ' ' && quote == '\'') found[0] = place;
    if (is_late && each == '/') found[1] = place;
    found[2] = place;
  }
  const auto best = std::ranges::find_if(found, [](const auto& each) { return each.has_value(); });
  return best != found.end() ? *best : std::nullopt;
}

struct SizedColumn {
  std::size_t index = 0;
  std::size_t width = 0;
  /// The width at which only its heading is broken, into two lines at most.
  std::size_t cells_width = 0;
  std::size_t least_width = 0;
};

std::size_t widest_word(std::string_view text) {
  std::size_t widest = 0;
  for (const std::string& word : split(one_line(text), ' '))
    widest = std::max(widest, text_width(word));
  return widest;
}

SizedColumn size_column(const Table& table, std::size_t index) {
  const TableColumn& column = table.columns[index];
  std::size_t cells = widest_word(column.heading);
  while (break_words(one_line(column.heading), cells).size() > 2) ++cells;
  std::size_t words = cells;
  for (const TableRow& row : table.rows) {
    cells = std::max(cells, text_width(one_line(row[index])));
    words = std::max(words, widest_word(row[index]));
  }
  const bool breaks_cells = column.align == Align::left && cells > kNarrowestWordColumn;
  return {.index = index,
          .width = std::max(cells, text_width(one_line(column.heading))),
          .cells_width = cells,
          .least_width = breaks_cells ? std::max(words, kNarrowestWordColumn) : cells};
}

std::size_t total_width(std::span<const SizedColumn> columns, std::size_t SizedColumn::* width) {
  std::size_t total = 0;
  for (const SizedColumn& column : columns) total += column.*width + kColumnGap;
  return total - kColumnGap;
}

/// Takes from whichever column has the most to spare above `floor`, at most `step` at a time, until
/// the columns fit.
void narrow_columns(std::vector<SizedColumn>& columns, std::size_t SizedColumn::* floor,
                    std::size_t step, std::size_t width) {
  const auto spare = [&](const SizedColumn& column) { return column.width - column.*floor; };
  while (total_width(columns, &SizedColumn::width) > width) {
    SizedColumn& roomiest = *std::ranges::max_element(columns, {}, spare);
    if (spare(roomiest) == 0) return;
    roomiest.width -= std::min(step, spare(roomiest));
  }
}

/// Groups of columns that fit, each led by the table's first column.
std::vector<std::vector<SizedColumn>> table_parts(const Table& table, std::size_t width) {
  std::vector<std::vector<SizedColumn>> parts;
  for (const std::size_t index : filled_columns(table)) {
    if (parts.empty()) parts.emplace_back();
    const SizedColumn column = size_column(table, index);
    parts.back().push_back(column);
    if (parts.back().size() > 2 && total_width(parts.back(), &SizedColumn::least_width) > width) {
      parts.back().pop_back();
      parts.push_back({parts.front().front(), column});
    }
  }
  for (std::vector<SizedColumn>& part : parts) {
    // A heading that is broken at all gives up all that it can.
    narrow_columns(part, &SizedColumn::cells_width, width, width);
    narrow_columns(part, &SizedColumn::least_width, 1, width);
  }
  return parts;
}

void append_cell(std::string& line, const std::string& cell, std::size_t width, Align align) {
  const std::size_t padding = width - text_width(cell);
  line.append(align == Align::right ? padding : 0, ' ').append(cell);
  line.append((align == Align::left ? padding : 0) + kColumnGap, ' ');
}

/// Headings sit on their lowest line, and cells hang from their highest.
void add_table_row(std::vector<TableLine>& lines, const Table& table,
                   std::span<const SizedColumn> columns, std::optional<std::size_t> row) {
  std::vector<std::vector<std::string>> cells;
  std::size_t height = 0;
  for (const SizedColumn& column : columns) {
    const std::string cell =
        one_line(row ? table.rows[*row][column.index] : table.columns[column.index].heading);
    cells.push_back(break_words(cell, column.width));
    height = std::max(height, cells.back().size());
  }
  for (std::vector<std::string>& cell : cells)
    cell.insert(row ? cell.end() : cell.begin(), height - cell.size(), "");
  for (std::size_t line = 0; line < height; ++line) {
    std::string text;
    for (std::size_t at = 0; at < columns.size(); ++at) {
      append_cell(text, cells[at][line], columns[at].width, table.columns[columns[at].index].align);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    lines.push_back({std::move(text), row});
  }
}

/// The lines of a table that fits as it is. Nearly all do, and a listing has many thousands.
std::optional<std::vector<TableLine>> unbroken_table(const Table& table, std::size_t width) {
  std::vector<TableLine> lines(table.rows.size() + 1);
  std::vector<std::string> cells(lines.size());
  std::size_t used = 0;
  for (const std::size_t index : filled_columns(table)) {
    std::size_t widest = 0;
    for (std::size_t line = 0; line < lines.size(); ++line) {
      cells[line] =
          one_line(line == 0 ? table.columns[index].heading : table.rows[line - 1][index]);
      widest = std::max(widest, text_width(cells[line]));
    }
    used += widest + kColumnGap;
    if (used > width + kColumnGap) return std::nullopt;
    for (std::size_t line = 0; line < lines.size(); ++line)
      append_cell(lines[line].text, cells[line], widest, table.columns[index].align);
  }
  for (std::size_t line = 0; line < lines.size(); ++line) {
    lines[line].text.erase(lines[line].text.find_last_not_of(' ') + 1);
    if (line > 0) lines[line].row = line - 1;
  }
  std::erase_if(lines, [](const TableLine& line) { return line.text.empty(); });
  return lines;
}

std::vector<std::string> fill_lines(const std::vector<std::string>& words, std::size_t width) {
  std::vector<std::string> lines;
  for (const std::string& word : words) {
    if (lines.empty() || text_width(lines.back()) + 1 + text_width(word) > width) {
      lines.push_back(word);
    } else {
      lines.back() += " " + word;
    }
  }
  return lines;
}

}  // namespace

std::size_t text_width(std::string_view utf8) {
  if (std::ranges::all_of(utf8, [](unsigned char byte) { return byte < 0x80; })) return utf8.size();
  // fmt pads by width, and no character is wider than it has bytes.
  const std::size_t padded = fmt::formatted_size("{:{}}", utf8, utf8.size());
  return utf8.size() - (padded - utf8.size());
}

std::string_view character_at(std::string_view utf8, std::size_t at) {
  std::size_t end = at + 1;
  while (end < utf8.size() && (static_cast<unsigned char>(utf8[end]) & 0xC0U) == 0x80U) ++end;
  return utf8.substr(at, end - at);
}

std::string cut_to_width(std::string_view utf8, std::size_t width) {
  constexpr std::string_view kDots = "...";
  if (text_width(utf8) <= width) return std::string(utf8);
  if (width < kDots.size()) return "";
  return fmt::format("{:.{}}{}", utf8, width - kDots.size(), kDots);
}

std::vector<std::string> break_words(std::string_view text, std::size_t width) {
  if (text.empty()) return {};
  if (text_width(text) <= width) return {std::string(text)};
  return fill_lines(split(text, ' '), width);
}

std::vector<std::string> break_sentences(std::string_view text, std::size_t width,
                                         std::size_t widest_quote) {
  if (text_width(text) <= width) return break_words(text, width);
  std::vector<std::string> words;
  while (!text.empty()) {
    std::size_t end = text.find(' ');
    if (const std::size_t opens = text.substr(0, end).find('`'); opens < end) {
      const std::size_t closes = text.find('`', opens + 1);
      const std::size_t after = text.find(' ', closes);
      if (closes != std::string_view::npos && text_width(text.substr(0, after)) <= widest_quote)
        end = after;
    }
    if (end > 0) words.emplace_back(text.substr(0, end));
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  }
  return fill_lines(words, width);
}

std::vector<std::string> break_command(std::string_view shell_line, std::size_t width) {
  const std::string whole = "  " + std::string(shell_line);
  if (text_width(whole) <= width) return {whole};
  // A later line is indented by four, and all but the last end in a space and a backslash.
  const std::size_t room = std::max<std::size_t>(width, 7) - 6;
  std::vector<std::string> lines;
  for (const std::string& group : flags_with_values(written_words(shell_line), room)) {
    if (lines.empty()) {
      lines.push_back("  " + group);
    } else if (text_width(lines.back()) + text_width(group) + 3 <= width) {
      lines.back() += " " + group;
    } else {
      lines.back() += " \\";
      lines.push_back("    " + group);
    }
    // The rest of a word is not indented, since spaces would make it another word.
    while (text_width(lines.back()) + 2 > width) {
      const auto place = break_in_word(lines.back(), width);
      if (!place) break;
      const std::string quote = place->in_quotes ? "'" : "";
      std::string rest = quote + lines.back().substr(place->at);
      lines.back().replace(place->at, std::string::npos, quote + "\\");
      lines.push_back(std::move(rest));
    }
  }
  return lines;
}

std::vector<TableLine> break_table(const Table& table, std::size_t width) {
  if (auto unbroken = unbroken_table(table, width)) return std::move(*unbroken);
  std::vector<TableLine> lines;
  for (const std::vector<SizedColumn>& part : table_parts(table, width)) {
    if (!lines.empty()) lines.emplace_back();
    add_table_row(lines, table, part, std::nullopt);
    for (std::size_t row = 0; row < table.rows.size(); ++row)
      add_table_row(lines, table, part, row);
  }
  return lines;
}

}  // namespace ecocompute
