#include "evidence/bundled_tables.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/csv/csv_table.hpp"
#include "base/file/text_file.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/name_cache.hpp"
#include "embedded/published_measurements.hpp"
#include "embedded/published_observations.hpp"
#include "embedded/published_sessions.hpp"
#include "embedded/source_table.hpp"
#include "formats/import/measurement_reader.hpp"
#include "model/stack.hpp"

namespace ecocompute {
namespace {

/// What each session gives its measurements, by the session's id.
std::map<std::string, Measurement> read_published_sessions(std::string_view csv,
                                                           const std::string& origin) {
  const CsvTable table(csv, origin, measurement_columns({"session_id", "gpu_model", "engine"}));
  const MeasurementReader reader(table);
  std::map<std::string, Measurement> sessions;
  for (const CsvTable::Row& line : table.rows()) {
    Measurement session{.comparison = {.baseline = kFp16.name},
                        .source = {.origin = Origin::published}};
    reader.read_run(line, session);
    Conditions& conditions = session.conditions;
    if (conditions.window == "unknown") conditions.window.clear();
    if (conditions.stack_id.empty()) conditions.stack_id = "unresolved-" + session.session_id;
    if (conditions.stack_id.starts_with(kVllm.name)) {
      Versions versions = parse_versions(conditions.versions);
      add_version(versions, "vllm", conditions.stack_id.substr(4));
      conditions.versions = format_versions(versions);
    }
    if (!sessions.emplace(session.session_id, session).second)
      throw line.error("the session " + session.session_id + " is listed twice");
  }
  return sessions;
}

/// `row` starts as a copy of its session.
void read_published_comparison(const MeasurementReader& reader, const CsvTable::Row& line,
                               Measurement& row) {
  reader.read(line, row);
  if (const auto variant = line.text("variant")) row.arm = *variant;
  // Each study scored its own text, so only the change in perplexity means anything elsewhere.
  row.perplexity.reset();
  Comparison& comparison = row.comparison;
  if (comparison.differs_in.empty() && row.conditions.precision != comparison.baseline)
    comparison.differs_in = {"precision"};
  const auto baseline = reader.baseline_energy(line);
  if (!comparison.delta_percent) {
    if (!baseline) throw line.error("it has neither delta_pct nor baseline_j_per_token");
    comparison.delta_percent = percent_change(*row.joules_per_token / *baseline);
  }
  if (const auto fault = why_impossible(row)) throw line.error(*fault);
}

std::vector<Measurement> read_tables(std::string_view sessions_csv,
                                     std::string_view observations_csv, const fs::path& folder) {
  const auto sessions = read_published_sessions(sessions_csv, (folder / "sessions.csv").string());
  std::vector<CsvColumn> columns =
      measurement_columns({"session_id", "params_b", "precision", "joules_per_token"});
  columns.insert(columns.end(), {{"variant"}, {"basis"}});
  const CsvTable table(observations_csv, (folder / "observations.csv").string(), columns);
  const MeasurementReader reader(table);
  std::vector<Measurement> comparisons;
  comparisons.reserve(table.rows().size());
  for (const CsvTable::Row& line : table.rows()) {
    if (lower(line.text("basis").value_or("measured")) != "measured") continue;
    const std::string id = line.text("session_id").value_or("");
    const auto session = sessions.find(id);
    if (session == sessions.end()) throw line.error("sessions.csv has no session " + id);
    read_published_comparison(reader, line, comparisons.emplace_back(session->second));
  }
  return comparisons;
}

}  // namespace

const std::vector<Measurement>& bundled_comparisons() {
  static const std::vector<Measurement> comparisons =
      read_tables(embedded::published_sessions(), embedded::published_observations(), {});
  return comparisons;
}

std::vector<Measurement> read_published(const fs::path& folder) {
  const std::string sessions = read_text(folder / "sessions.csv");
  return read_tables(sessions, read_text(folder / "observations.csv"), folder);
}

namespace {

/// The table names each row's source and its engine's version, in place of a session and a stack.
std::vector<CsvColumn> sourced_columns() {
  std::vector<CsvColumn> columns = measurement_columns({"engine", "gpu_model", "precision"});
  columns.insert(columns.end(), {{.name = "source", .required = true}, {"version"}, {"pair"}});
  return columns;
}

/// Reads the rows of a table that was opened with sourced_columns.
class SourcedReader {
 public:
  explicit SourcedReader(const CsvTable& table)
      : reader_(table),
        source_(table.locate("source")),
        version_(table.locate("version")),
        pair_(table.locate("pair")) {}

  void read(const CsvTable::Row& line, NameCache& names, Measurement& row) const {
    row.source.origin = Origin::published;
    row.flags.emplace_back("third_party");
    reader_.read(line, row);
    const std::string_view source = line.typed(source_);
    row.session_id = source;
    if (const auto pair = line.text(pair_)) row.session_id += "#" + *pair;
    const auto known = std::ranges::find(data_sources(), source, &DataSource::name);
    row.source.credit = known == data_sources().end() ? std::string(source) : known->credit();
    if (known != data_sources().end()) row.source.licence = known->licence;

    Conditions& conditions = row.conditions;
    conditions.gpu_arch = names.card(conditions.gpu_model).arch;
    const auto version = line.text(version_);
    conditions.stack_id =
        version ? conditions.engine + *version : "unresolved-" + std::string(source);
    if (version) conditions.versions = conditions.engine + "=" + *version;
    std::ranges::replace(conditions.options, ';', ',');
  }

 private:
  MeasurementReader reader_;
  CsvTable::Key source_;
  CsvTable::Key version_;
  CsvTable::Key pair_;
};

/// A line of the bundled table, with the three cells that a RowFilter looks at.
struct BundledLine {
  std::string_view line, engine, card, precision;
};

std::vector<BundledLine> bundled_lines(std::string_view text) {
  // No line is nearly so short, and room that stays unused costs nothing.
  constexpr std::size_t least_line_bytes = 50;
  std::vector<BundledLine> lines;
  lines.reserve(text.size() / least_line_bytes);
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    std::string_view cells = line;
    // The table starts with the engine and the card, and has the precision in its eighth column.
    std::array<std::string_view, 8> first;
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

std::vector<Measurement> bundled_measurements(const RowFilter& wanted) {
  // Only the header goes through CsvTable's checks, which would take most of an answer's time.
  std::string_view text = embedded::published_measurements();
  const std::string_view header = take_until(text, '\n');
  static const CsvTable table(header, "measurements.csv", sourced_columns());
  static const SourcedReader reader(table);
  static const std::vector<BundledLine> lines = bundled_lines(text);
  std::vector<std::string_view> chosen;
  for (const auto& [line, engine, card, precision] : lines) {
    if (!wanted || wanted(engine, card, precision)) chosen.push_back(line);
  }
  NameCache names;
  std::vector<Measurement> rows;
  rows.reserve(chosen.size());
  for (const std::string_view line : chosen)
    reader.read(table.trusted_row(line), names, rows.emplace_back());
  return rows;
}

std::vector<Measurement> read_measurement_table(const fs::path& file) {
  const CsvTable table(read_text(file), file.string(), sourced_columns());
  const SourcedReader reader(table);
  NameCache names;
  std::vector<Measurement> rows;
  for (const CsvTable::Row& row : table.rows()) {
    reader.read(row, names, rows.emplace_back());
    if (const auto fault = why_impossible(rows.back())) throw row.error(*fault);
  }
  return rows;
}

}  // namespace ecocompute
