#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "evidence/other_tools/tool_result.hpp"
#include "io/csv_table.hpp"

namespace ecocompute {
namespace {

const std::vector<CsvColumn>& llama_bench_columns() {
  static const std::vector<CsvColumn> columns = [] {
    using enum CsvColumn::Kind;
    std::vector<CsvColumn> all{{"avg_ts", number, true}, {"n_gen", number, true}};
    for (const std::string& name : split("build_number model_size model_n_params n_gpu_layers "
                                         "n_cpu_moe gpu_blas main_gpu n_prompt n_depth",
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

std::vector<Json> rows_of_csv(std::string_view text, const std::string& origin) {
  // Each run that is appended to a file brings the header again. Its line stays, for the numbers.
  std::string once;
  for (bool seen = false; !text.empty();) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (!contains(line, "avg_ts") || !std::exchange(seen, true)) once += line;
    once += '\n';
  }
  const CsvTable table(once, origin, llama_bench_columns());
  std::vector<Json> rows;
  for (const CsvTable::Row& row : table.rows()) {
    Json& fields = rows.emplace_back(Json::object());
    for (const CsvColumn& column : llama_bench_columns()) {
      fields[column.name] = column.kind == CsvColumn::Kind::number ? Json(row.number(column.name))
                                                                   : Json(row.text(column.name));
    }
  }
  return rows;
}

/// A browser puts no-break spaces into a table that is copied from it.
std::vector<std::string> pasted_lines(std::string_view text) {
  return split(replace_all(std::string(text), "\u00A0", " "), '\n');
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

/// "761.80 MiB", "3.09 B", "206.08 ± 0.00".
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

/// From "Device 0: NAME, compute capability 8.9" or "ggml_vulkan: 0 = NAME (driver) | uma: 0".
void note_logged_card(const std::string& line, std::vector<std::string>& cards) {
  for (const auto& [start, separator] : {std::pair{"Device ", ": "}, {"ggml_vulkan: ", " = "}}) {
    if (!line.starts_with(start)) continue;
    const std::string rest = line.substr(std::string_view(start).size());
    const std::size_t at = rest.find(separator);
    const auto index = parse_number(rest.substr(0, at));
    if (at == std::string::npos || !index) continue;
    if (*index == 0) cards.clear();
    const std::string name = rest.substr(at + std::string_view(separator).size());
    cards.emplace_back(trim(name.substr(0, name.find_first_of(",|"))));
  }
}

std::vector<Json> rows_of_markdown(std::string_view text) {
  std::vector<Json> rows;
  std::vector<std::string> headings;
  std::vector<std::string> cards;
  std::size_t without_build = 0;
  for (const std::string& line : pasted_lines(text)) {
    note_logged_card(line, cards);
    if (line.starts_with("build: ") && contains(line, "(")) {
      const auto number = parse_number(replace_all(line.substr(line.find('(') + 1), ")", ""));
      for (; without_build < rows.size(); ++without_build)
        rows[without_build]["build_number"] = number;
    }
    if (!line.starts_with('|') || line.find_first_not_of("|-: ") == std::string::npos) continue;
    if (is_markdown_header(line)) {
      headings = markdown_cells(line);
    } else if (!headings.empty()) {
      rows.push_back(fields_of_cells(headings, markdown_cells(line)));
      rows.back()["gpu_info"] = fmt::to_string(fmt::join(cards, ", "));
    }
  }
  return rows;
}

bool has_markdown_table(std::string_view text) {
  return contains(text, "t/s") && contains(text, "|") &&
         std::ranges::any_of(pasted_lines(text), is_markdown_header);
}

}  // namespace

bool is_llama_bench_table(std::string_view text) {
  return has_markdown_table(text) || (contains(lower(text.substr(0, 1 << 16)), "avg") &&
                                      CsvTable::has_header(text, llama_bench_columns()));
}

std::vector<Json> llama_bench_rows(std::string_view text, const std::string& origin) {
  return has_markdown_table(text) ? rows_of_markdown(text) : rows_of_csv(text, origin);
}

}  // namespace ecocompute
