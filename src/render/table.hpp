// A table as data, and its writers for Markdown and HTML. See also terminal_text and latex_table.
#pragma once

#include <string>
#include <vector>

#include "render/markup.hpp"

namespace ecocompute {

/// Words align left, and figures right. Users' text belongs in a column of words, since every
/// writer but the terminal's sets true minus signs in a column of figures.
enum class Align { left, right };

struct TableColumn {
  std::string heading;
  Align align = Align::right;
};

using TableRow = std::vector<std::string>;

/// All of it is plain text, which each writer escapes. Every writer leaves out the columns with
/// nothing under their heading, so a table can offer a column that only some results fill.
struct Table {
  std::vector<TableColumn> columns;
  /// Each has a cell for every column.
  std::vector<TableRow> rows;
  std::string caption;
  /// Sentences that a reader needs beside the figures.
  std::vector<std::string> notes;
};

/// The usual order of columns: the words that name a row, then its figures, then words about them.
std::vector<TableColumn> table_columns(const std::vector<std::string>& names,
                                       const std::vector<std::string>& figures = {},
                                       const std::vector<std::string>& remarks = {});

/// The positions of the columns that have something under their heading.
std::vector<std::size_t> filled_columns(const Table& table);

/// If a column has the same text in every row, empties it and returns that text, which a heading
/// can then give once. Otherwise it returns an empty text.
std::string take_shared_cell(std::vector<TableRow>& rows, std::size_t column);

// TerminalText is the writer for a terminal.

/// The caption and the notes follow as one paragraph.
std::string table_as_markdown(const Table& table);
/// An HTML table. It shows at most a thousand rows, and says so if there are more.
page::Markup table_as_html(const Table& table);

}  // namespace ecocompute
