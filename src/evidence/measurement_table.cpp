#include "evidence/measurement_table.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/text.hpp"
#include "embedded/published_measurements.hpp"
#include "embedded/source_table.hpp"
#include "evidence/name_cache.hpp"
#include "io/csv_table.hpp"
#include "io/text_file.hpp"
#include "record/names.hpp"

namespace ecocompute {
namespace {

/// In the order of the bundled table, which has all but the last.
constexpr std::string_view kTableHeading =
    "engine,gpu_model,source,num_gpus,version,model,params_b,precision,batch_size,rate,"
    "prompt_tokens,tokens,power_limit_w,window,tokens_per_s,watts,joules_per_token,n,pair,options,"
    "flags,origin";

enum class Tabled : std::uint8_t {
  engine,
  gpu_model,
  source,
  num_gpus,
  version,
  model,
  params_b,
  precision,
  batch_size,
  rate,
  prompt_tokens,
  tokens,
  power_limit_w,
  window,
  tokens_per_s,
  watts,
  joules_per_token,
  n,
  pair,
  options,
  flags,
  origin
};

/// Removes the text up to `end` and that mark, and returns the text.
std::string_view take_until(std::string_view& text, char end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

/// The bundled table quotes nothing, and CsvTable's care would take most of an answer's time.
class BundledRow {
 public:
  explicit BundledRow(std::string_view line) {
    for (std::string_view& cell : cells_) cell = take_until(line, ',');
  }

  std::string_view view(Tabled cell) const { return cells_[static_cast<std::size_t>(cell)]; }
  std::string text(Tabled cell) const { return std::string(view(cell)); }
  std::optional<double> positive(Tabled cell) const { return parse_number(view(cell)); }
  std::optional<int> count(Tabled cell) const { return positive(cell); }

 private:
  std::array<std::string_view, static_cast<std::size_t>(Tabled::origin) + 1> cells_;
};

struct SavedRow {
  const CsvTable::Row& row;
  const std::vector<CsvColumn>& columns;

  const std::string& name(Tabled cell) const {
    return columns[static_cast<std::size_t>(cell)].name;
  }
  std::string text(Tabled cell) const { return row.text(name(cell)).value_or(""); }
  std::optional<double> positive(Tabled cell) const { return row.positive(name(cell)); }
  std::optional<int> count(Tabled cell) const { return row.count(name(cell)); }
};

record::Measurement table_measurement(const auto& row, NameCache& names) {
  const std::string engine = canonical_engine(row.text(Tabled::engine));
  const std::string card = row.text(Tabled::gpu_model);
  const std::string source = row.text(Tabled::source);
  const std::string version = row.text(Tabled::version);
  const std::string pair = row.text(Tabled::pair);
  record::Measurement made{
      .conditions = {.gpu_model = card,
                     .gpu_arch = names.card(card).arch,
                     .num_gpus = row.count(Tabled::num_gpus).value_or(1),
                     .power_limit_w = row.positive(Tabled::power_limit_w),
                     .engine = engine,
                     .stack_id = version.empty() ? "unresolved-" + source : engine + version,
                     .versions = version.empty() ? "" : engine + "=" + version,
                     .options = replace_all(row.text(Tabled::options), ";", ","),
                     .model = row.text(Tabled::model),
                     .params_b = row.positive(Tabled::params_b),
                     .precision = canonical_precision(row.text(Tabled::precision), engine),
                     .batch_size = row.count(Tabled::batch_size).value_or(1),
                     .rate = row.positive(Tabled::rate),
                     .prompt_tokens = row.count(Tabled::prompt_tokens),
                     .tokens = row.count(Tabled::tokens),
                     .window = row.text(Tabled::window)},
      .session_id = pair.empty() ? source : source + "#" + pair,
      .n = row.count(Tabled::n).value_or(1),
      .tokens_per_s = row.positive(Tabled::tokens_per_s),
      .watts = row.positive(Tabled::watts),
      .flags = split("third_party;" + row.text(Tabled::flags), ';'),
      .source = {
          .origin = row.text(Tabled::origin) == "imported" ? Origin::imported : Origin::published,
          .credit = source}};
  if (const auto joules = row.positive(Tabled::joules_per_token))
    made.joules_per_token = Joules(*joules);
  const auto known = std::ranges::find(data_sources(), source, &DataSource::name);
  if (known != data_sources().end()) {
    made.source.credit = known->credit();
    made.source.licence = known->licence;
  }
  return made;
}

/// A line, with the cells that choose it.
struct BundledLine {
  std::string_view line, engine, card, precision;
};

std::vector<BundledLine> bundled_lines() {
  std::string_view rest = embedded::published_measurements();
  take_until(rest, '\n');
  std::vector<BundledLine> lines;
  while (!rest.empty()) {
    const std::string_view line = take_until(rest, '\n');
    std::string_view cells = line;
    std::array<std::string_view, static_cast<std::size_t>(Tabled::precision) + 1> first;
    for (std::string_view& cell : first) cell = take_until(cells, ',');
    lines.push_back({line, first[0], first[1], first.back()});
  }
  return lines;
}

}  // namespace

const std::vector<DataSource>& data_sources() {
  static const std::vector<DataSource> sources = [] {
    const CsvTable csv(
        embedded::source_table(), "sources.csv",
        {{"source", CsvColumn::Kind::text, true}, {"commit"}, {"licence"}, {"about"}});
    std::vector<DataSource> read;
    for (const CsvTable::Row& row : csv.rows()) {
      const auto cell = [&](const char* column) { return row.text(column).value_or(""); };
      read.push_back({cell("source"), cell("commit"), cell("licence"), cell("about")});
    }
    return read;
  }();
  return sources;
}

bool is_bundled_source(std::string_view credit) {
  return std::ranges::any_of(data_sources(),
                             [&](const DataSource& each) { return contains(credit, each.name); });
}

std::vector<record::Measurement> bundled_measurements(const RowFilter& wanted) {
  static const std::vector<BundledLine> lines = bundled_lines();
  std::vector<std::string_view> chosen;
  for (const auto& [line, engine, card, precision] : lines) {
    if (!wanted || wanted(engine, card, precision)) chosen.push_back(line);
  }
  NameCache names;
  std::vector<record::Measurement> rows;
  rows.reserve(chosen.size());
  for (const std::string_view line : chosen)
    rows.push_back(table_measurement(BundledRow(line), names));
  return rows;
}

std::vector<record::Measurement> read_measurement_table(const fs::path& file) {
  const std::vector<std::string> required = split("engine gpu_model source precision", ' ');
  const std::vector<std::string> texts =
      split("version model window pair options flags origin", ' ');
  std::vector<CsvColumn> columns;
  for (const std::string& name : split(kTableHeading, ',')) {
    const bool needed = std::ranges::count(required, name) > 0;
    const bool is_text = needed || std::ranges::count(texts, name) > 0;
    columns.push_back({name, is_text ? CsvColumn::Kind::text : CsvColumn::Kind::number, needed});
  }
  const CsvTable table(read_text(file), file.string(), columns);
  NameCache names;
  std::vector<record::Measurement> rows;
  for (const CsvTable::Row& row : table.rows()) {
    rows.push_back(table_measurement(SavedRow{row, columns}, names));
    if (const auto fault = record::why_impossible(rows.back())) throw row.error(*fault);
  }
  return rows;
}

}  // namespace ecocompute
