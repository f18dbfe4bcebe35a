#include "io/csv_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"
#include "io/typed_number.hpp"

namespace ecocompute {
namespace {

constexpr int kMostRecordsBeforeHeader = 50;
constexpr std::size_t kMostCells = 16384;
constexpr double kLargestCount = 1e9;

struct Record {
  std::size_t line = 0;
  std::vector<std::string> cells;
  /// What breaks the format, if anything does.
  const char* fault = nullptr;
};

/// Splits text into records by RFC 4180, forgiving blanks around a cell.
class Records {
 public:
  Records(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  bool done() const { return rest_.empty(); }
  char separator() const { return separator_; }

  Record next() {
    Record record{.line = line_};
    record.cells.reserve(last_width_);
    for (bool more = true; more;) {
      std::string cell = next_cell(record);
      if (record.cells.size() < kMostCells) {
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
    if (!rest_.starts_with('"')) return std::string(trim(up_to_separator()));
    const std::string cell = quoted(record);
    if (!trim(up_to_separator()).empty()) record.fault = "text follows a closing quote";
    return std::string(trim(cell));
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
  /// What follows it.
  Records body;
};

std::optional<std::size_t> position_of(const CsvColumn& column,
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
    auto position = position_of(column, header.keys);
    if (!position && column.takes_remark) position = position_of(column, bare_keys);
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
  if (!closest) throw unreadable_input(origin + " is empty");
  if (closest->missing.empty()) return std::move(*closest);
  throw error_at(origin, closest->record.line,
                 fmt::format("the header lacks {}", fmt::join(closest->missing, ", ")),
                 "Add the missing columns.");
}

bool means_nothing(std::string_view cell) {
  constexpr auto marks =
      std::to_array<std::string_view>({"", "-", "n/a", "na", "#n/a", "null", "none", "nan"});
  return cell.size() <= 4 && std::ranges::any_of(marks, [&](std::string_view mark) {
           return equals_ignoring_case(cell, mark);
         });
}

/// Blank rows, comments, and the header again where two tables were joined.
bool holds_no_data(const Record& record, const Header& header) {
  const auto filled = std::ranges::count_if(record.cells, [](auto& c) { return !c.empty(); });
  if (filled == 0 || (filled == 1 && record.cells[0].starts_with('#'))) return true;
  return std::ranges::equal(record.cells, header.keys, {}, heading_key);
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
  ignored_ = header.record.cells;
  for (const auto& [name, position] : positions_) ignored_[position].clear();
  std::erase(ignored_, "");
  while (!header.body.done()) {
    Record record = header.body.next();
    if (record.fault != nullptr) {
      throw error_at(origin_, record.line, record.fault, "Check that the file is whole.");
    }
    if (holds_no_data(record, header)) continue;
    rows_.push_back({*this, record.line, std::move(record.cells)});
    check_row(rows_.back(), header.keys.size(), columns);
  }
  learn_decimal_mark(columns, header.body.separator());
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
    throw row.error(fmt::format("it has {} cells, and the header {}", used, width),
                    cut_short ? "Complete the row, or remove it if it is not data."
                              : "Put quotes around cells that hold the separator.");
  }
  for (const CsvColumn& column : columns) {
    if (column.required && !column.may_be_empty && !row.text(column.name)) {
      throw row.error(column.name + " is empty",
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

std::optional<std::string> CsvTable::Row::text(std::string_view column) const {
  const auto found = table_->positions_.find(column);
  if (found == table_->positions_.end()) return std::nullopt;
  std::string_view cell = cells_[found->second];
  if (means_nothing(cell)) return std::nullopt;
  // Writers put an apostrophe before text that a spreadsheet would run as a formula.
  if (cell.size() > 1 && cell[0] == '\'' && contains("=+-@", cell.substr(1, 1))) {
    cell.remove_prefix(1);
  }
  return std::string(cell);
}

std::optional<double> CsvTable::Row::number(std::string_view column) const {
  const auto cell = text(column);
  if (!cell) return std::nullopt;
  if (table_->decimal_mark_ == '.') {
    if (const auto value = parse_number(*cell)) return value;
  }
  const auto [point, comma] = read_typed_number(*cell);
  if (!point && !comma) throw error(fmt::format("{} is '{:.40}', not a number", column, *cell));
  if (!point || !comma || *point == *comma) return point ? point : comma;
  if (table_->decimal_mark_) return table_->decimal_mark_ == '.' ? point : comma;
  throw error(fmt::format("{} is '{}', which may mean {} or {}", column, *cell, *point, *comma),
              "Use one decimal mark in the whole table, and no thousands separator.");
}

std::optional<double> CsvTable::Row::positive(std::string_view column) const {
  const auto value = number(column);
  if (value && *value <= 0) throw error(fmt::format("{} is {}, not above 0", column, *value));
  return value;
}

std::optional<int> CsvTable::Row::count(std::string_view column) const {
  const auto value = positive(column);
  if (!value) return std::nullopt;
  if (*value != std::floor(*value) || *value > kLargestCount) {
    throw error(fmt::format("{} is {}, not a count", column, *value));
  }
  return static_cast<int>(*value);
}

Error CsvTable::Row::error(const std::string& cause, std::string remedy) const {
  return error_at(table_->origin_, line_, cause, std::move(remedy));
}

}  // namespace ecocompute
