#include "render/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace ecocompute {
namespace {

std::size_t count_characters(const std::string& utf8) {
  return static_cast<std::size_t>(std::ranges::count_if(
      utf8, [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }));
}

std::string cell_at(const TableRow& row, std::size_t column) {
  return column < row.size() ? one_line(row[column]) : "";
}

}  // namespace

std::string format_table(const std::vector<TableRow>& rows, std::size_t text_columns) {
  std::vector<std::string> lines(rows.size());
  for (std::size_t column = 0; column < rows.at(0).size(); ++column) {
    std::vector<std::string> cells;
    std::size_t width = 0;
    for (const TableRow& row : rows) {
      width = std::max(width, count_characters(cells.emplace_back(cell_at(row, column))));
    }
    if (std::all_of(cells.begin() + 1, cells.end(), [](auto& cell) { return cell.empty(); })) {
      continue;
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::string padding(width - count_characters(cells[i]), ' ');
      lines[i] += (column < text_columns ? cells[i] + padding : padding + cells[i]) + "  ";
    }
  }
  std::string table;
  for (const std::string& line : lines) {
    table += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return table;
}

std::string format_figure(double value, int digits) {
  const int magnitude = value == 0 ? 0 : static_cast<int>(std::floor(std::log10(std::abs(value))));
  return fmt::format("{:.{}f}", value, std::clamp(digits - 1 - magnitude, 0, 9));
}

std::string figure_or_blank(std::optional<double> value, int digits) {
  return value ? format_figure(*value, digits) : "";
}

}  // namespace ecocompute
