#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/csv/csv_table.hpp"
#include "base/text.hpp"
#include "formats/import/other_tools.hpp"

namespace ecocompute {
namespace {

/// The list of cards is copied into every row, so its length is bounded.
constexpr std::size_t kMostLoggedCards = 64;

const std::vector<CsvColumn>& llama_bench_columns() {
  static const std::vector<CsvColumn> columns = [] {
    using enum CsvColumn::Kind;
    std::vector<CsvColumn> all{{"avg_ts", number, true}, {"n_gen", number, true}};
    for (const std::string& name : split("build_number model_size model_n_params n_gpu_layers "
                                         "n_cpu_moe gpu_blas main_gpu fit_target n_prompt n_depth",
                                         ' '))
      all.push_back({name, number});
    for (const std::string& name :
         split("cpu_info gpu_info backends model_filename model_type type_k type_v split_mode "
               "no_kv_offload flash_attn devices tensor_split tensor_buft_overrides test_time",
               ' '))
      all.push_back({name});
    return all;
  }();
  return columns;
}

/// What the backends print to stderr, which `2>&1` puts among the rows.
bool is_log_line(std::string_view line) {
  static const auto starts =
      split("ggml_,load_backend:,Device ,llama_,llama-bench:,main:,warning:", ',');
  return std::ranges::any_of(starts, [&](auto& start) { return trim(line).starts_with(start); });
}

void add_csv_rows(std::string_view text, const std::string& origin, std::vector<Json>& rows) {
  const CsvTable table(text, origin, llama_bench_columns());
  if (table.cut_column() == "avg_ts")
    throw table.rows().back().error("it is cut short", "Copy or write the file again.");
  for (const CsvTable::Row& row : table.rows()) {
    Json& fields = rows.emplace_back(Json::object());
    for (const CsvColumn& column : llama_bench_columns()) {
      if (column.kind == CsvColumn::Kind::number) {
        fields[column.name] = row.number(column.name);
      } else if (table.has(column.name)) {
        // Among devices, "none" is the CPU.
        fields[column.name] =
            lower(row.typed(column.name)) == "none" ? "none" : row.text(column.name).value_or("");
      }
    }
  }
}

/// Each run that is appended to a file brings its header, and another build has other columns.
std::vector<Json> rows_of_csv(std::string_view text, const std::string& origin) {
  std::vector<Json> rows;
  std::string table;
  std::string place = origin;
  std::string_view header;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view rest = text;
    const std::string_view line = take_until(text, '\n');
    if (contains(line, "avg_ts") && contains(line, "n_gen") && line != header &&
        !std::exchange(header, line).empty()) {
      add_csv_rows(std::exchange(table, {}), place, rows);
      place = fmt::format("{}, in the table from line {}", origin, number);
    }
    // A line that is left out keeps its place, for the numbers in errors.
    if (!is_log_line(line)) table += line;
    if (rest.size() > line.size()) table += '\n';
  }
  add_csv_rows(table, place, rows);
  return rows;
}

/// The line without Markdown's marks for a quotation or for bold text.
std::string plain_line(std::string_view line) {
  line = trim(line);
  while (line.starts_with('>')) line = trim(line.substr(1));
  return replace_all(std::string(line), "**", "");
}

std::vector<std::string> markdown_cells(const std::string& line) {
  // A pattern of tensors may hold a bar, but not one before a space. split drops what is empty.
  std::vector<std::string> cells = split(replace_all(line + " ", "| ", "\n."), '\n');
  for (std::string& cell : cells) cell = trim(cell.substr(1));
  return cells;
}

bool is_markdown_header(const std::string& line) {
  const std::vector<std::string> cells = split(line, '|');
  return line.starts_with('|') && std::ranges::count(cells, "t/s") > 0 &&
         std::ranges::count(cells, "test") > 0;
}

/// The digits after `mark`, as in "pp512+tg128 @ d4096" and the older "tg 128".
std::optional<double> length_after(const std::string& test, std::string_view mark) {
  const std::string plain = replace_all(test, " ", "");
  const std::size_t at = plain.find(mark);
  if (at == std::string::npos) return 0;
  const std::string rest = plain.substr(at + mark.size());
  return parse_number(rest.substr(0, rest.find_first_not_of("0123456789")));
}

/// Reads a cell such as "761.80 MiB", "3.09 B" or "206.08 ± 0.00" as a plain number.
std::optional<double> amount_in(const std::string& cell) {
  static const std::map<std::string, double> units{
      {"MiB", 1 << 20}, {"GiB", 1 << 30}, {"M", 1e6}, {"B", 1e9}};
  const std::vector<std::string> words = split(cell, ' ');
  const auto value = words.empty() ? std::nullopt : parse_number(words[0]);
  return value && units.contains(words.back()) ? *value * units.at(words.back()) : value;
}

Json fields_of_cells(const std::vector<std::string>& headings,
                     const std::vector<std::string>& cells) {
  static const std::map<std::string, const char*> keys{
      {"model", "model_type"}, {"backend", "backends"},   {"ngl", "n_gpu_layers"},
      {"sm", "split_mode"},    {"nkvo", "no_kv_offload"}, {"fa", "flash_attn"},
      {"dev", "devices"},      {"ts", "tensor_split"},    {"ot", "tensor_buft_overrides"}};
  std::map<std::string, std::string> named;
  Json fields = Json::object();
  for (std::size_t i = 0; i < std::min(headings.size(), cells.size()); ++i) {
    named[headings[i]] = cells[i];
    fields[keys.contains(headings[i]) ? keys.at(headings[i]) : headings[i]] = cells[i];
  }
  fields.update({{"model_size", amount_in(named["size"])},
                 {"model_n_params", amount_in(named["params"])},
                 {"avg_ts", amount_in(named["t/s"])},
                 {"n_prompt", length_after(named["test"], "pp")},
                 {"n_gen", length_after(named["test"], "tg")},
                 {"n_depth", length_after(named["test"], "@d")}});
  return fields;
}

/// Collects cards from log lines such as "Device 0: NAME, compute capability 8.9" or "ggml_vulkan:
/// 0 = NAME (driver) | uma: 0". Each backend lists the cards anew, and one that found none leaves
/// the list empty.
void note_logged_card(const std::string& line, Json& cards) {
  if (line.starts_with("ggml_") &&
      (contains(line, "failed to initialize") || contains(lower(line), "found 0 ") ||
       contains(line, "No devices found"))) {
    cards = Json::array();
  }
  for (const auto& [start, separator] : {std::pair{"Device ", ": "}, {"ggml_vulkan: ", " = "}}) {
    if (!line.starts_with(start)) continue;
    const std::string rest = line.substr(std::string_view(start).size());
    const std::size_t at = rest.find(separator);
    const auto index = parse_number(rest.substr(0, at));
    if (at == std::string::npos || !index) continue;
    if (*index == 0) cards = Json::array();
    const std::string name = rest.substr(at + std::string_view(separator).size());
    if (cards.size() < kMostLoggedCards)
      cards.push_back(trim(name.substr(0, name.find_first_of(",|"))));
  }
}

bool is_markdown_rule(std::string_view line) {
  return line.starts_with('|') && line.find_first_not_of("|-: ") == std::string::npos;
}

std::vector<Json> rows_of_markdown(std::string_view text, const std::string& origin) {
  std::vector<Json> rows;
  std::vector<std::string> headings;
  Json cards;
  std::size_t without_build = 0;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string line = plain_line(take_until(text, '\n'));
    note_logged_card(line, cards);
    if (line.starts_with("build: ") && line.ends_with(')') && contains(line, "(")) {
      const auto build = parse_number(replace_all(line.substr(line.find('(') + 1), ")", ""));
      for (; without_build < rows.size(); ++without_build)
        rows[without_build]["build_number"] = build;
    }
    if (!line.starts_with('|') || is_markdown_rule(line)) continue;
    if (is_markdown_header(line)) {
      headings = markdown_cells(line);
      continue;
    }
    // A page may hold other tables too.
    if (const std::string next = plain_line(text.substr(0, text.find('\n')));
        is_markdown_rule(next) && contains(next, "--"))
      headings.clear();
    if (headings.empty()) continue;
    // The speed is whole if its deviation or the closing bar follows.
    const std::vector<std::string> cells = markdown_cells(line);
    if (cells.size() < headings.size() ||
        !(line.ends_with('|') || contains(cells.back(), "\u00B1"))) {
      throw invalid_input(fmt::format("{}, line {}: it is cut short", origin, number),
                          "Copy or write the file again, or remove that line.");
    }
    rows.push_back(fields_of_cells(headings, cells));
    rows.back()["logged_cards"] = cards;
  }
  return rows;
}

bool has_markdown_table(std::string_view text) {
  if (!contains(text, "t/s")) return false;
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    if (contains(line, "t/s") && is_markdown_header(plain_line(line))) return true;
  }
  return false;
}

}  // namespace

bool is_llama_bench_table(std::string_view text) {
  return has_markdown_table(text) || (contains(lower(text.substr(0, 1 << 16)), "avg") &&
                                      CsvTable::has_header(text, llama_bench_columns()));
}

std::vector<Json> llama_bench_rows(std::string_view text, const std::string& origin) {
  return has_markdown_table(text) ? rows_of_markdown(text, origin) : rows_of_csv(text, origin);
}

}  // namespace ecocompute
