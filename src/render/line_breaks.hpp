// Where sentences, shell commands and tables are broken into lines of a given width.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "render/table.hpp"

namespace ecocompute {

/// The columns that UTF-8 text takes on a terminal, where Chinese characters and emoji take two.
std::size_t text_width(std::string_view utf8);

/// The longest start of the text that fits, with dots at its end if that is not all of it.
std::string cut_to_width(std::string_view utf8, std::size_t width);

/// The bytes of the UTF-8 character that begins at `at`.
std::string_view character_at(std::string_view utf8, std::size_t at);

/// Breaks between words. A word that is wider than `width` gets a line to itself.
std::vector<std::string> break_words(std::string_view text, std::size_t width);

/// Like break_words, but what stands between backticks counts as one word, so that a command in a
/// sentence can be pasted. A quote that is wider than `widest_quote` is broken like other text.
std::vector<std::string> break_sentences(std::string_view text, std::size_t width,
                                         std::size_t widest_quote);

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
