// Where sentences, shell commands and tables are broken into lines of a given width.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "render/table.hpp"

namespace ecocompute {

/// The number of characters in UTF-8 text.
std::size_t text_width(std::string_view utf8);

/// Breaks between words. A word that is wider than `width` gets a line to itself.
std::vector<std::string> break_words(std::string_view text, std::size_t width);

/// Lines that a POSIX shell reads as the same command, indented and joined by backslashes. A flag
/// stays with its value where both fit, and a word that is wider than a line goes on in the next.
std::vector<std::string> break_command(std::string_view shell_line, std::size_t width);

struct TableLine {
  std::string text;
  /// It is absent for a line of headings, and for the empty line between the parts of a table.
  std::optional<std::size_t> row;
};

/// The headings and rows, padded with spaces. A table that is too wide first breaks its headings,
/// and then its columns of words. If that is not enough it comes in parts, each of which repeats
/// the first column. If all headings are empty, their line is left out.
std::vector<TableLine> break_table(const Table& table, std::size_t width);

}  // namespace ecocompute
