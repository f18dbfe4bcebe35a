#include "evidence/published.hpp"

#include <map>

#include "catalog/engine.hpp"
#include "core/text.hpp"
#include "embedded/published_observations.hpp"
#include "embedded/published_sessions.hpp"
#include "evidence/measurement_reader.hpp"
#include "io/csv_table.hpp"
#include "io/text_file.hpp"
#include "record/stack_id.hpp"

namespace ecocompute {
namespace {

using record::Measurement;

/// What each session gives its measurements, by the session's id.
std::map<std::string, Measurement> read_sessions(std::string_view csv, const std::string& origin) {
  const CsvTable table(csv, origin, measurement_columns({"session_id", "gpu_model", "engine"}));
  const MeasurementReader reader(table);
  std::map<std::string, Measurement> sessions;
  for (const CsvTable::Row& line : table.rows()) {
    Measurement session{.comparison = {.baseline = kFp16.name},
                        .source = {.origin = Origin::published}};
    reader.read_run(line, session);
    record::Conditions& conditions = session.conditions;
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
  record::Comparison& comparison = row.comparison;
  if (comparison.differs_in.empty() && row.conditions.precision != comparison.baseline)
    comparison.differs_in = {"precision"};
  const auto baseline = reader.baseline_energy(line);
  if (!comparison.delta_percent) {
    if (!baseline) throw line.error("it has neither delta_pct nor baseline_j_per_token");
    comparison.delta_percent = percent_change(*row.joules_per_token / *baseline);
  }
  if (const auto fault = record::why_impossible(row)) throw line.error(*fault);
}

std::vector<Measurement> read_tables(std::string_view sessions_csv,
                                     std::string_view observations_csv, const fs::path& folder) {
  const auto sessions = read_sessions(sessions_csv, (folder / "sessions.csv").string());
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

}  // namespace ecocompute
