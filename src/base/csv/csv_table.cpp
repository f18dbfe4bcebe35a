#include "base/csv/csv_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

#include "base/csv/typed_number.hpp"
#include "base/file/text_file.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

constexpr int kMostRecordsBeforeHeader = 50;
constexpr std::size_t kMostCellsInRow = 16384;
constexpr double kLargestCountInCell = 1e9;

struct Record {
  std::size_t line = 0;
  std::vector<std::string> cells;
  /// What breaks the format, if anything does.
  const char* fault = nullptr;
};

/// Without what comes along when a cell is copied from a web page, a terminal or Markdown.
std::string plain_cell(std::string_view typed) {
  std::string cell(trim(typed));
  if (std::ranges::none_of(
          cell, [](char c) { return c == '\x1B' || c == '\xC2' || c == '*' || c == '`'; }))
    return cell;
  cell = std::string(trim(replace_all(without_colours(cell), "\u00A0", " ")));
  for (const std::string_view mark : {"**", "`"}) {
    if (cell.size() > 2 * mark.size() && cell.starts_with(mark) && cell.ends_with(mark) &&
        cell.find(mark, mark.size()) == cell.size() - mark.size())
      cell = cell.substr(mark.size(), cell.size() - (2 * mark.size()));
  }
  return cell;
}

/// Splits text into records by RFC 4180, forgiving blanks around a cell.
class Records {
 public:
  Records(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  bool done() const { return rest_.empty(); }
  char separator() const { return separator_; }

  /// From here on, cells keep their Markdown. Those of a single column keep the separator too,
  /// since people do not quote a list.
  void keep_as_typed(std::size_t width) {
    as_typed_ = true;
    if (width == 1) separator_ = '\0';
  }

  /// Passes over what stands between one table or fenced block of a Markdown page and the next.
  void skip_prose(bool is_markdown_table) {
    for (bool outside = false; !done(); ++line_) {
      const std::string_view start =
          rest_.substr(std::min(rest_.find_first_not_of(' '), rest_.size()));
      const bool is_fence = start.starts_with("```") || start.starts_with("~~~");
      if (is_markdown_table ? start.starts_with('|') || start.starts_with('\x1B')
                            : !is_fence && !outside)
        return;
      if (is_fence) outside = !outside;
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size() - 1) + 1);
    }
  }

  Record next() {
    Record record{.line = line_};
    record.cells.reserve(last_width_);
    for (bool more = true; more;) {
      std::string cell = next_cell(record);
      if (record.cells.size() < kMostCellsInRow) {
        record.cells.push_back(std::move(cell));
      } else {
        record.fault = "it has too many cells";
      }
      more = rest_.starts_with(separator_);
      if (!rest_.empty()) rest_.remove_prefix(1);
    }
    ++line_;
    last_width_ = record.cells.size();
    return record;
  }

 private:
  std::string next_cell(Record& record) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with('"')) return cleaned(up_to_separator());
    const std::string cell = quoted(record);
    if (!trim(up_to_separator()).empty()) record.fault = "text follows a closing quote";
    return cleaned(cell);
  }

  std::string cleaned(std::string_view cell) const {
    return as_typed_ ? std::string(trim(cell)) : plain_cell(cell);
  }

  std::string_view up_to_separator() {
    std::size_t end = 0;
    while (end < rest_.size() && rest_[end] != separator_ && rest_[end] != '\n') ++end;
    const std::string_view piece = rest_.substr(0, end);
    rest_.remove_prefix(end);
    return piece;
  }

  std::string quoted(Record& record) {
    std::string cell;
    while (rest_.starts_with('"')) {
      const std::size_t close = rest_.find('"', 1);
      if (close == std::string_view::npos) {
        record.fault = "a quote is never closed";
        rest_ = {};
        break;
      }
      cell += rest_.substr(1, close - 1);
      rest_.remove_prefix(close + 1);
      if (rest_.starts_with('"')) cell += '"';
    }
    line_ += static_cast<std::size_t>(std::ranges::count(cell, '\n'));
    return cell;
  }

  std::string_view rest_;
  char separator_;
  std::size_t line_ = 1;
  std::size_t last_width_ = 0;
  bool as_typed_ = false;
};

std::string heading_key(std::string_view heading) {
  std::string key = lower(heading);
  std::erase_if(key, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return key;
}

struct Header {
  Record record;
  std::vector<std::string> keys;
  std::map<std::string, std::size_t, std::less<>> positions;
  std::vector<std::string> missing;
  /// The records that follow the header.
  Records body;
};

std::optional<std::size_t> find_column_position(const CsvColumn& column,
                                                const std::vector<std::string>& keys) {
  auto found = std::ranges::find(keys, heading_key(column.name));
  for (const std::string& alias : column.aliases) {
    if (found == keys.end()) found = std::ranges::find(keys, heading_key(alias));
  }
  if (found == keys.end()) return std::nullopt;
  return static_cast<std::size_t>(found - keys.begin());
}

Header as_header(Record record, const Records& body, const std::vector<CsvColumn>& columns) {
  Header header{.record = std::move(record), .body = body};
  std::vector<std::string> bare_keys;
  for (const std::string& cell : header.record.cells) {
    header.keys.push_back(heading_key(cell));
    bare_keys.push_back(heading_key(std::string_view(cell).substr(0, cell.find_first_of("(["))));
  }
  for (const CsvColumn& column : columns) {
    auto position = find_column_position(column, header.keys);
    if (!position && column.takes_remark) position = find_column_position(column, bare_keys);
    const auto taken = [&](const auto& other) { return other.second == position; };
    if (position && std::ranges::none_of(header.positions, taken)) {
      header.positions[column.name] = *position;
    } else if (column.required) {
      header.missing.push_back(column.name);
    }
  }
  return header;
}

Error error_at(const std::string& origin, std::size_t line, const std::string& cause,
               std::string remedy) {
  return invalid_input(fmt::format("{}, line {}: {}", origin, line, cause), std::move(remedy));
}

/// The first record with every required heading, which also shows the separator in use; or else
/// the record that comes closest.
std::optional<Header> closest_header(std::string_view text, const std::vector<CsvColumn>& columns) {
  std::optional<Header> closest;
  for (const char separator : {',', ';', '\t', '|'}) {
    Records records(text, separator);
    for (int i = 0; i < kMostRecordsBeforeHeader && !records.done(); ++i) {
      Record record = records.next();
      Header header = as_header(std::move(record), records, columns);
      if (header.missing.empty()) return header;
      if (!closest || header.positions.size() > closest->positions.size()) {
        closest = std::move(header);
      }
    }
  }
  return closest;
}

Header find_header(std::string_view text, const std::string& origin,
                   const std::vector<CsvColumn>& columns) {
  auto closest = closest_header(text, columns);
  if (!closest)
    throw unreadable_input(origin + " is empty",
                           "Check that it is the file you meant, and that it was saved whole.");
  if (closest->missing.empty()) return std::move(*closest);
  throw error_at(origin, closest->record.line,
                 fmt::format("the header lacks {}", fmt::join(closest->missing, ", ")),
                 "Add the missing columns.");
}

bool means_nothing(std::string_view cell) {
  constexpr auto marks =
      std::to_array<std::string_view>({"-", "n/a", "na", "#n/a", "null", "none", "nan"});
  if (cell.empty()) return true;
  // Every cell comes through here, and nearly all are told by their length or first character.
  if (cell.size() > 4 || (cell[0] != '-' && cell[0] != '#' && cell[0] != 'n' && cell[0] != 'N'))
    return false;
  return std::ranges::any_of(
      marks, [&](std::string_view mark) { return equals_ignoring_case(cell, mark); });
}

std::optional<std::string_view> value_in(std::string_view cell) {
  if (means_nothing(cell)) return std::nullopt;
  // Writers put an apostrophe before text that a spreadsheet would run as a formula.
  if (cell.size() > 1 && cell[0] == '\'' && contains("=+-@", cell.substr(1, 1)))
    cell.remove_prefix(1);
  return cell;
}

/// Blank rows, rules, comments, and the header again where two tables were joined.
bool holds_no_data(const Record& record, const Header& header, bool has_prose) {
  const auto filled = std::ranges::count_if(
      record.cells, [](auto& cell) { return cell.find_first_not_of("-:=") != std::string::npos; });
  if (filled == 0 || (filled == 1 && !has_prose && record.cells[0].starts_with('#'))) return true;
  return std::ranges::equal(record.cells, header.keys, {}, heading_key);
}

bool lacks_required_cell(const Record& record, const std::vector<std::size_t>& required) {
  return std::ranges::any_of(required, [&](std::size_t position) {
    return position >= record.cells.size() || means_nothing(record.cells[position]);
  });
}

/// Whether the record is a row of units, which holds words alone and stands straight below the
/// header.
bool names_units(const Record& record, const std::vector<std::size_t>& required) {
  return lacks_required_cell(record, required) &&
         std::ranges::none_of(record.cells, [](const std::string& cell) {
           return cell.find_first_of("0123456789") != std::string::npos && !contains(cell, "/1");
         });
}

enum class Summary : std::uint8_t { none, average, other };

/// Whether the record is a total or an average, judging by a label in its first cell or in a
/// required one.
Summary summary_in(const Record& record, const std::vector<std::size_t>& required) {
  static const auto averages = split("average avg mean median geomean", ' ');
  static const auto others =
      split("total totals sum subtotal grandtotal summe gesamt std stdev stddev", ' ');
  // These may also be names.
  static const auto short_words = split("min max count sd all overall", ' ');
  bool first = true;
  for (std::size_t i = 0; i < record.cells.size(); ++i) {
    const std::string& cell = record.cells[i];
    if (cell.empty() || (!std::exchange(first, false) && std::ranges::count(required, i) == 0))
      continue;
    const bool incomplete = lacks_required_cell(record, required);
    if (!incomplete && (cell.size() > 12 || cell.find_first_of("0123456789") != std::string::npos))
      continue;
    const auto is_among = [](const auto& words, std::string_view typed) {
      return std::ranges::count(words, heading_key(typed)) > 0;
    };
    if (is_among(others, cell) || (incomplete && is_among(short_words, cell)))
      return Summary::other;
    if (is_among(averages, cell)) return incomplete ? Summary::other : Summary::average;
    // "L40S Total", "Average of 3".
    if (incomplete && std::ranges::any_of(split(cell, ' '), [&](const std::string& word) {
          return is_among(others, word) || is_among(averages, word);
        }))
      return Summary::other;
  }
  return Summary::none;
}

/// The digits after a number's last point or comma.
std::size_t count_decimals(std::string_view number) {
  const std::size_t mark = number.find_last_of(".,");
  return mark == std::string_view::npos ? 0 : number.size() - mark - 1;
}

}  // namespace

CsvTable::CsvTable(std::string_view text, std::string origin, const std::vector<CsvColumn>& columns)
    : origin_(std::move(origin)) {
  Header header = find_header(text, origin_, columns);
  positions_ = header.positions;
  for (const auto& [name, position] : positions_) {
    if (std::ranges::count(header.keys, header.keys[position]) > 1) {
      throw error_at(origin_, header.record.line, "two columns are headed " + name, "Remove one.");
    }
  }
  ignored_ = headings_ = header.record.cells;
  for (const auto& [name, position] : positions_) ignored_[position].clear();
  std::erase(ignored_, "");
  std::vector<std::size_t> required;
  for (const CsvColumn& column : columns) {
    if (column.required) required.push_back(positions_.at(column.name));
  }
  const bool is_markdown = header.body.separator() == '|' && header.record.cells[0].empty() &&
                           header.record.cells.back().empty();
  const bool has_prose = std::ranges::count(columns, CsvColumn::Kind::prose, &CsvColumn::kind) > 0;
  if (has_prose) header.body.keep_as_typed(header.keys.size());
  bool has_single_runs = false;
  bool ends_in_row = false;
  while (header.body.skip_prose(is_markdown), !header.body.done()) {
    Record record = header.body.next();
    if (record.fault != nullptr) {
      throw error_at(origin_, record.line, record.fault, "Check that the file is whole.");
    }
    if (holds_no_data(record, header, has_prose)) continue;
    if (!has_prose && rows_.empty() && names_units(record, required)) continue;
    // A table may hold nothing but averages.
    const Summary summary = has_prose ? Summary::none : summary_in(record, required);
    if (summary == Summary::other || (summary == Summary::average && has_single_runs)) {
      summary_lines_.push_back(record.line);
      continue;
    }
    has_single_runs = has_single_runs || summary == Summary::none;
    ends_in_row = header.body.done() && !text.ends_with('\n') && !text.ends_with('"');
    rows_.push_back({*this, record.line, std::move(record.cells)});
    check_row(rows_.back(), header.keys.size(), columns);
  }
  drop_units(columns);
  learn_decimal_mark(columns, header.body.separator());
  for (const CsvColumn& column : columns) {
    if (ends_in_row && column.kind == CsvColumn::Kind::number && has(column.name) &&
        positions_.at(column.name) + 1 == rows_.back().cells_.size() && last_number_is_short())
      cut_column_ = column.name;
  }
}

CsvTable::Row CsvTable::trusted_row(std::string_view line) const {
  std::vector<std::string> cells;
  cells.reserve(headings_.size());
  while (cells.size() < headings_.size()) {
    const std::size_t length = cells.emplace_back(line.substr(0, line.find(','))).size();
    line.remove_prefix(std::min(length + 1, line.size()));
  }
  return {*this, 0, std::move(cells)};
}

CsvTable::Key CsvTable::locate(std::string_view column) const {
  Key key("");
  key.position_ = position(column);
  return key;
}

std::optional<std::size_t> CsvTable::position(const Key& column) const {
  if (column.name_.empty()) return column.position_;
  const auto found = positions_.find(column.name_);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

std::string_view CsvTable::heading(const Key& column) const {
  return headings_[position(column).value()];
}

/// Whether the table seems to be cut off in its last number. Many programs leave out the last
/// line's end, so a missing one alone shows nothing.
bool CsvTable::last_number_is_short() const {
  const std::vector<std::string>& cells = rows_.back().cells_;
  const std::string& last = cells.back();
  if (rows_.size() < 2 || means_nothing(last)) return false;
  if (last.ends_with('.') || last.ends_with(',')) return true;
  const std::size_t decimals = count_decimals(last);
  // With three significant digits and its whole part, a number has lost under 1%.
  const auto digits =
      std::ranges::count_if(last.substr(std::min(last.find_first_of("123456789"), last.size())),
                            [](char c) { return c >= '0' && c <= '9'; });
  bool lacks_cells = true;
  bool lacks_digits = true;
  bool compared = false;
  for (const Row& row : std::span(rows_).first(rows_.size() - 1)) {
    lacks_cells = lacks_cells && row.cells_.size() > cells.size();
    const std::string& other = row.cells_[cells.size() - 1];
    if (means_nothing(other)) continue;
    compared = true;
    // A program that drops a final zero writes one decimal fewer.
    lacks_digits = lacks_digits && count_decimals(other) > (decimals == 0 ? 0 : decimals + 1) &&
                   (digits < 3 || (decimals == 0 && other.find_last_of(".,") > last.size()));
  }
  return lacks_cells || (compared && lacks_digits);
}

void CsvTable::drop_units(const std::vector<CsvColumn>& columns) {
  for (const CsvColumn& column : columns) {
    if (column.units.empty() || !has(column.name)) continue;
    const std::size_t position = positions_.at(column.name);
    for (Row& row : rows_) {
      std::string& cell = row.cells_[position];
      const std::size_t end = std::min(cell.find_first_not_of("0123456789.,+- "), cell.size());
      if (end > 0 && std::ranges::count(column.units, std::string_view(cell).substr(end)) > 0)
        cell = std::string(trim(std::string_view(cell).substr(0, end)));
    }
  }
}

bool CsvTable::has_header(std::string_view text, const std::vector<CsvColumn>& columns) {
  const auto closest = closest_header(text, columns);
  return closest && closest->missing.empty();
}

void CsvTable::check_row(const Row& row, std::size_t width,
                         const std::vector<CsvColumn>& columns) const {
  std::size_t used = row.cells_.size();
  while (used > width && row.cells_[used - 1].empty()) --used;
  const bool cut_short = std::ranges::any_of(
      positions_, [&](const auto& column) { return column.second >= row.cells_.size(); });
  if (used > width || cut_short) {
    throw row.error(fmt::format("it has {} cells, but the header has {}", used, width),
                    cut_short ? "Complete the row, or remove it if it is not data."
                              : "Put quotes around cells that hold the separator.");
  }
  for (const CsvColumn& column : columns) {
    if (column.required && !column.may_be_empty && !row.text(column.name)) {
      throw row.error(fmt::format("{:.60} is empty", heading(column.name)),
                      "Fill it in, or remove the row if it is not data.");
    }
  }
}

void CsvTable::learn_decimal_mark(const std::vector<CsvColumn>& columns, char separator) {
  bool points = false;
  bool commas = false;
  for (const CsvColumn& column : columns) {
    if (column.kind != CsvColumn::Kind::number || !has(column.name)) continue;
    for (const Row& row : rows_) {
      const std::string& cell = row.cells_[positions_.find(column.name)->second];
      // Only a cell with a mark not yet seen can teach anything.
      if ((points || !contains(cell, ".")) && (commas || !contains(cell, ","))) continue;
      const auto [point, comma] = read_typed_number(cell);
      points = points || (point && !comma);
      commas = commas || (comma && !point);
    }
  }
  if (points != commas) decimal_mark_ = points ? '.' : ',';
  if (!points && !commas && separator == ',') decimal_mark_ = '.';
}

std::string_view CsvTable::Row::typed(const Key& column) const {
  const auto position = table_->position(column);
  return position ? cells_[*position] : std::string_view();
}

std::optional<std::string> CsvTable::Row::text(const Key& column) const {
  const auto cell = value_in(typed(column));
  return cell ? std::optional<std::string>(*cell) : std::nullopt;
}

std::optional<double> CsvTable::Row::number(const Key& column) const {
  const auto cell = value_in(typed(column));
  if (!cell) return std::nullopt;
  if (table_->decimal_mark_ == '.') {
    if (const auto value = parse_number(*cell)) return value;
  }
  const auto [point, comma] = read_typed_number(*cell);
  if (!point && !comma)
    throw error(fmt::format("{:.60} is '{:.40}', not a number", table_->heading(column), *cell),
                "Write a number there, without any other text.");
  if (!point || !comma || *point == *comma) return point ? point : comma;
  if (table_->decimal_mark_) return table_->decimal_mark_ == '.' ? point : comma;
  throw error(fmt::format("{:.60} is '{}', which may mean {} or {}", table_->heading(column), *cell,
                          *point, *comma),
              "Use one decimal mark in the whole table, and no thousands separator.");
}

std::optional<double> CsvTable::Row::positive(const Key& column) const {
  const auto value = number(column);
  if (value && *value <= 0)
    throw error(fmt::format("{:.60} is {}, not above 0", table_->heading(column), *value),
                "Correct it, or remove the row if it is not data.");
  return value;
}

std::optional<int> CsvTable::Row::count(const Key& column) const {
  const auto value = positive(column);
  if (!value) return std::nullopt;
  if (*value != std::floor(*value) || *value > kLargestCountInCell) {
    throw error(fmt::format("{:.60} is {}, not a count", table_->heading(column), *value),
                "Write a whole number there.");
  }
  return static_cast<int>(*value);
}

Error CsvTable::Row::error(const std::string& cause, std::string remedy) const {
  return error_at(table_->origin_, line_, cause, std::move(remedy));
}

}  // namespace ecocompute
