#include "catalog/model_table.hpp"

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <vector>

#include "base/csv/csv_table.hpp"
#include "base/text.hpp"
#include "embedded/model_table.hpp"

namespace ecocompute {
namespace {

struct ModelLine {
  std::string_view name;
  std::string_view line;
};

const std::unordered_map<std::string, ModelLine>& model_lines() {
  static const auto by_spelling = [] {
    std::unordered_map<std::string, ModelLine> lines(1024);
    std::string_view rest = embedded::model_table();
    take_until(rest, '\n');
    while (!rest.empty()) {
      const std::string_view line = take_until(rest, '\n');
      std::string_view cells = line;
      const std::string_view name = take_until(cells, ',');
      lines.try_emplace(model_spelling(name), ModelLine{name, line});
      for (std::string_view aliases = take_until(cells, ','); !aliases.empty();) {
        const std::string_view alias = take_until(aliases, ' ');
        lines.try_emplace(model_spelling(alias), ModelLine{alias, line});
      }
    }
    return lines;
  }();
  return by_spelling;
}

const CsvTable& model_header() {
  static const CsvTable header = [] {
    std::string_view table = embedded::model_table();
    const std::string_view line = take_until(table, '\n');
    std::vector<CsvColumn> columns;
    for (std::string& name : split(line, ','))
      columns.push_back({.name = std::move(name), .required = true});
    return CsvTable(line, "models.csv", columns);
  }();
  return header;
}

Model read_listed_model(const ModelLine& listed) {
  const CsvTable::Row row = model_header().trusted_row(listed.line);
  const auto number = [&](const char* name) { return parse_number(row.typed(name)); };
  const auto cell = [&](const char* name) { return number(name).value_or(0); };
  Model model{.name = std::string(listed.name),
              .key = std::string(row.typed("name")),
              .hub_id = std::string(row.typed("hub_id")),
              .params_b = cell("params_b"),
              .shape = Shape::known,
              .counted = true,
              .mixture_of_experts = cell("experts") > 0,
              .total_b = cell("total_b"),
              .active_b = number("active_b").value_or(cell("total_b")),
              .embedding_b = cell("embedding_b"),
              .tied = cell("tied") > 0,
              .lookup_b = cell("lookup_b"),
              .window = cell("window"),
              .full_kv_bytes = cell("full_kv_bytes"),
              .window_kv_bytes = cell("window_kv_bytes"),
              .state_bytes = cell("state_mib") * (1 << 20),
              .hidden = cell("hidden"),
              .heads = cell("heads"),
              .kv_heads = cell("kv_heads"),
              .query_width = cell("query_width"),
              .ffn_width = cell("ffn_width"),
              .ffn_matrices = cell("ffn_matrices"),
              .expert_share = cell("active_experts") / number("experts").value_or(1)};
  model.experts_in_mxfp4 = model.key.starts_with("gpt-oss");
  if (const auto limit = number("context_limit")) model.context_limit = static_cast<int>(*limit);
  model.count_layers(row.typed("layer_kinds"));
  return model;
}

}  // namespace

std::string model_spelling(std::string_view name) {
  std::string spelling;
  bool in_digits = false;
  for (const char c : name) {
    const bool digit = c >= '0' && c <= '9';
    const bool separates = std::ispunct(static_cast<unsigned char>(c)) != 0;
    if (!spelling.empty() && spelling.back() != '-' && (separates || digit != in_digits))
      spelling += '-';
    if (!separates) spelling += c;
    in_digits = digit;
  }
  if (!spelling.ends_with('-')) spelling += '-';
  return spelling;
}

std::optional<Model> listed_model(std::string_view spelling) {
  const auto found = model_lines().find(std::string(spelling));
  if (found == model_lines().end()) return std::nullopt;
  return read_listed_model(found->second);
}

std::vector<std::string> listed_model_names(std::string_view start) {
  std::vector<std::string> names;
  for (const auto& [spelling, listed] : model_lines()) {
    if (spelling.starts_with(start)) names.emplace_back(listed.name);
  }
  std::ranges::sort(names);
  return names;
}

bool lists_sizes_of(std::string_view spelling) {
  return std::ranges::any_of(model_lines(), [&](const auto& entry) {
    const std::string& listed = entry.first;
    return listed.starts_with(spelling) && listed.ends_with("-b-") &&
           listed.find_first_not_of("0123456789-", spelling.size()) == listed.size() - 2;
  });
}

}  // namespace ecocompute
