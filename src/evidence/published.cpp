#include "evidence/published.hpp"

#include <fmt/format.h>

#include <map>

#include "core/precision.hpp"
#include "core/text.hpp"
#include "embedded/published_observations.hpp"
#include "embedded/published_sessions.hpp"
#include "evidence/table_figures.hpp"
#include "io/csv_table.hpp"
#include "io/text_file.hpp"
#include "record/names.hpp"
#include "record/stack_id.hpp"

namespace ecocompute {
namespace {

using enum CsvColumn::Kind;
using record::Measurement;

/// What a session gives each of its measurements.
Measurement read_session_row(const CsvTable::Row& row) {
  const auto cell = [&](const char* column) { return row.text(column).value_or(""); };
  Versions versions = table_versions(row);
  if (cell("stack_id").starts_with("vllm"))
    add_version(versions, "vllm", cell("stack_id").substr(4));
  return {
      .conditions = {.gpu_model = cell("gpu_model"),
                     .gpu_arch = lower(cell("gpu_arch")),
                     .num_gpus = row.count("num_gpus").value_or(1),
                     .power_limit_w = row.positive("power_limit_w"),
                     .engine = canonical_engine(cell("engine")),
                     .stack_id = row.text("stack_id").value_or("unresolved-" + cell("session_id")),
                     .versions = format_versions(versions),
                     .prompt_tokens = row.count("prompt_tokens"),
                     .tokens = row.count("tokens"),
                     .window = cell("window") == "unknown" ? "" : cell("window")},
      .session_id = cell("session_id"),
      .timestamp = cell("date"),
      .comparison = {.baseline = row.text("baseline_precision").value_or(kFp16)},
      .source = {.origin = Origin::published, .doi = cell("doi"), .credit = cell("credit")}};
}

std::map<std::string, Measurement> read_sessions(std::string_view csv, const std::string& origin) {
  std::vector<CsvColumn> columns{{"session_id", text, true},
                                 {"gpu_model", text, true},
                                 {"engine", text, true},
                                 {"gpu_arch"},
                                 {"stack_id"},
                                 {"date"},
                                 {"num_gpus", number},
                                 {"power_limit_w", number},
                                 {"prompt_tokens", number},
                                 {"tokens", number},
                                 {"baseline_precision"},
                                 {"window"},
                                 {"doi"},
                                 {"credit"}};
  add_version_columns(columns);
  const CsvTable table(csv, origin, columns);
  std::map<std::string, Measurement> sessions;
  for (const CsvTable::Row& row : table.rows()) {
    const Measurement session = read_session_row(row);
    if (!sessions.emplace(session.session_id, session).second) {
      throw row.error("the session " + session.session_id + " is listed twice");
    }
  }
  return sessions;
}

Measurement read_comparison(const CsvTable::Row& row, Measurement made) {
  record::Conditions& conditions = made.conditions;
  record::Comparison& comparison = made.comparison;
  made.arm = row.text("variant").value_or("");
  conditions.model = row.text("model").value_or("");
  conditions.params_b = row.positive("params_b");
  conditions.precision = canonical_precision(row.text("precision").value_or(""), conditions.engine);
  conditions.batch_size = row.count("batch_size").value_or(1);
  if (conditions.precision != comparison.baseline) comparison.differs_in = {"precision"};
  made.n = row.count("n").value_or(1);
  const double joules = row.positive("energy_j_per_token").value_or(0);
  made.joules_per_token = Joules(joules);
  const auto baseline = row.positive("baseline_j_per_token");
  comparison.delta_percent = row.number("delta_pct");
  if (!comparison.delta_percent) {
    if (!baseline) throw row.error("it has neither delta_pct nor baseline_j_per_token");
    comparison.delta_percent = percent_change(joules / *baseline);
  }
  made.tokens_per_s = row.positive("tokens_per_s");
  comparison.baseline_tokens_per_s = row.positive("baseline_tokens_per_s");
  made.watts = row.positive("power_w");
  comparison.perplexity_delta_percent = table_perplexity_delta(row);
  made.flags = split(lower(row.text("flags").value_or("")), ';');
  if (const auto fault = record::why_impossible(made)) throw row.error(*fault);
  return made;
}

std::vector<Measurement> read_tables(std::string_view sessions_csv,
                                     std::string_view observations_csv, const fs::path& folder) {
  const auto sessions = read_sessions(sessions_csv, (folder / "sessions.csv").string());
  const CsvTable table(observations_csv, (folder / "observations.csv").string(),
                       {{"session_id", text, true},
                        {"params_b", number, true},
                        {"precision", text, true},
                        {"energy_j_per_token", number, true},
                        {"baseline_j_per_token", number},
                        {"delta_pct", number},
                        {"model"},
                        {"variant"},
                        {"batch_size", number},
                        {"n", number},
                        {"tokens_per_s", number},
                        {"baseline_tokens_per_s", number},
                        {"power_w", number},
                        {"perplexity", number},
                        {"baseline_perplexity", number},
                        {"basis"},
                        {"flags"}});
  std::vector<Measurement> comparisons;
  for (const CsvTable::Row& row : table.rows()) {
    if (lower(row.text("basis").value_or("measured")) != "measured") continue;
    const std::string id = row.text("session_id").value_or("");
    const auto session = sessions.find(id);
    if (session == sessions.end()) throw row.error("sessions.csv has no session " + id);
    comparisons.push_back(read_comparison(row, session->second));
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
