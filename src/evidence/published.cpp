#include "evidence/published.hpp"

#include <fmt/format.h>

#include <map>

#include "core/text.hpp"
#include "embedded/published_observations.hpp"
#include "embedded/published_sessions.hpp"
#include "evidence/table_figures.hpp"
#include "io/csv_table.hpp"
#include "io/text_file.hpp"
#include "record/stack_id.hpp"

namespace ecocompute {
namespace {

using enum CsvColumn::Kind;

/// What a session gives each of its observations.
Observation read_session_row(const CsvTable::Row& row) {
  const auto cell = [&](const char* column) { return row.text(column).value_or(""); };
  Versions versions = table_versions(row);
  if (cell("stack_id").starts_with("vllm"))
    add_version(versions, "vllm", cell("stack_id").substr(4));
  Observation session{.session_id = cell("session_id"),
                      .timestamp = cell("date"),
                      .gpu_model = cell("gpu_model"),
                      .gpu_arch = lower(cell("gpu_arch")),
                      .num_gpus = row.count("num_gpus").value_or(1),
                      .engine = canonical_engine(cell("engine")),
                      .stack_id = row.text("stack_id").value_or("unresolved-" + cell("session_id")),
                      .versions = format_versions(versions),
                      .baseline = row.text("baseline_precision").value_or(kFp16),
                      .window = cell("window"),
                      .doi = cell("doi"),
                      .credit = cell("credit"),
                      .prompt_tokens = row.count("prompt_tokens"),
                      .tokens = row.count("tokens"),
                      .power_limit_w = row.positive("power_limit_w")};
  if (session.window == "unknown") session.window.clear();
  return session;
}

std::map<std::string, Observation> read_sessions(std::string_view csv, const std::string& origin) {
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
  std::map<std::string, Observation> sessions;
  for (const CsvTable::Row& row : table.rows()) {
    const Observation session = read_session_row(row);
    if (!sessions.emplace(session.session_id, session).second) {
      throw row.error("the session " + session.session_id + " is listed twice");
    }
  }
  return sessions;
}

Observation read_observation(const CsvTable::Row& row, Observation observation) {
  observation.arm = row.text("variant").value_or("");
  observation.model = row.text("model").value_or("");
  observation.params_b = row.positive("params_b");
  observation.precision =
      canonical_precision(row.text("precision").value_or(""), observation.engine);
  observation.batch_size = row.count("batch_size").value_or(1);
  observation.n = row.count("n").value_or(1);
  const double joules = row.positive("energy_j_per_token").value_or(0);
  observation.joules_per_token = Joules(joules);
  const auto baseline = row.positive("baseline_j_per_token");
  if (const auto delta = row.number("delta_pct")) {
    observation.delta_percent = *delta;
  } else if (baseline) {
    observation.delta_percent = percent_change(joules / *baseline);
  } else {
    throw row.error("it has neither delta_pct nor baseline_j_per_token");
  }
  observation.tokens_per_s = row.positive("tokens_per_s");
  observation.baseline_tokens_per_s = row.positive("baseline_tokens_per_s");
  observation.watts = row.positive("power_w");
  observation.perplexity_delta_percent = table_perplexity_delta(row);
  observation.flags = split(lower(row.text("flags").value_or("")), ';');
  if (const auto fault = implausibility(observation)) throw row.error(*fault);
  return observation;
}

std::vector<Observation> read_tables(std::string_view sessions_csv,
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
  std::vector<Observation> observations;
  for (const CsvTable::Row& row : table.rows()) {
    if (lower(row.text("basis").value_or("measured")) != "measured") continue;
    const std::string id = row.text("session_id").value_or("");
    const auto session = sessions.find(id);
    if (session == sessions.end()) throw row.error("sessions.csv has no session " + id);
    observations.push_back(read_observation(row, session->second));
  }
  return observations;
}

}  // namespace

const std::vector<Observation>& bundled_observations() {
  static const std::vector<Observation> observations =
      read_tables(embedded::published_sessions(), embedded::published_observations(), {});
  return observations;
}

std::vector<Observation> read_published(const fs::path& folder) {
  const std::string sessions = read_text(folder / "sessions.csv");
  return read_tables(sessions, read_text(folder / "observations.csv"), folder);
}

}  // namespace ecocompute
