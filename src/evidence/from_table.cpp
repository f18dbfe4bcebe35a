#include "evidence/from_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/text.hpp"
#include "evidence/table_figures.hpp"
#include "io/csv_table.hpp"

namespace ecocompute {
namespace {

using Line = CsvTable::Row;

/// The published tables' headings come first, and those of `list --format csv` among the aliases.
std::vector<CsvColumn> run_columns() {
  using enum CsvColumn::Kind;
  const auto number_column = [](const char* name, std::vector<std::string> aliases = {}) {
    return CsvColumn{name, number, false, std::move(aliases)};
  };
  std::vector<CsvColumn> columns{
      {"gpu", text, true, {"gpu_model", "gpu_name"}},
      {"model", text, true, {"model_name"}},
      {"precision", text, true, {"config"}},
      {"gpu_arch", text, false, {"arch"}},
      {"session", text, false, {"session_id"}},
      {"timestamp_utc", text, false, {"timestamp", "date"}},
      {"engine", text, false, {"quantization_backend"}},
      {"arm", text, false, {"gguf_file"}},
      {"basis"},
      {"measurement_source"},
      {"stack_id", text, false, {"stack"}},
      {"baseline"},
      {"window"},
      {"thermal", text, false, {"thermal_mode"}},
      {"flags"},
      number_column("energy_j_per_1k_tok",
                    {"energy_j_1k", "energy_quant_j1k", "energy_per_token_mj"}),
      number_column("fp16_energy_j_per_1k_tok", {"energy_fp16_j1k", "fp16_energy_per_token_mj"}),
      number_column("joules_per_token"),
      number_column("baseline_joules_per_token"),
      number_column("vs_fp16_pct", {"vs_fp16_energy_pct", "delta_percent"}),
      number_column("params_b"),
      number_column("batch_size", {"batch", "batchsize", "bs", "concurrency"}),
      number_column("num_gpus", {"gpus", "gpu_count", "accelerator_count"}),
      number_column("n", {"n_trials"}),
      number_column("interval_low"),
      number_column("interval_high"),
      number_column("avg_power_w", {"power_w", "watts"}),
      number_column("throughput_tok_s", {"throughput", "tokens_per_s"}),
      number_column("perplexity", {"ppl"}),
      number_column("baseline_perplexity", {"fp16_ppl", "fp16_perplexity"}),
      number_column("delta_ppl_pct", {"delta_perplexity_pct", "perplexity_delta_percent"})};
  add_version_columns(columns);
  return columns;
}

std::string cell(const Line& line, const char* column) { return line.text(column).value_or(""); }

std::optional<Joules> energy_in(const Line& line, const char* per_thousand, const char* per_token) {
  if (const auto joules = line.positive(per_thousand)) return Joules(*joules / 1000);
  if (const auto joules = line.positive(per_token)) return Joules(*joules);
  return std::nullopt;
}

Joules energy_of(const Line& line) {
  const auto energy = energy_in(line, "energy_j_per_1k_tok", "joules_per_token");
  if (!energy) throw line.error("it has neither energy_j_per_1k_tok nor joules_per_token");
  return *energy;
}

bool is_measured(const CsvTable& table, const Line& line) {
  if (table.has("basis") && !line.text("basis")) {
    throw line.error("basis is empty", "Write measured if it was measured.");
  }
  return lower(line.text("basis").value_or("measured")) == "measured" &&
         !describes_an_estimate(cell(line, "measurement_source"));
}

bool is_baseline(const Line& line) {
  return canonical_precision(cell(line, "precision"), "") ==
             upper(line.text("baseline").value_or(kFp16)) &&
         line.number("vs_fp16_pct").value_or(0) == 0;
}

/// Rows that agree in this share a baseline.
using Pairing = std::tuple<std::string, std::string, std::string, int>;
using Baselines = std::multimap<Pairing, const Line*>;

Pairing pairing_of(const Line& line) {
  return {cell(line, "session"), lower(cell(line, "gpu")), lower(cell(line, "model")),
          line.count("batch_size").value_or(1)};
}

/// The row's own figures of its baseline come first; then the one baseline row that goes with it.
void compare(const Line& line, const Baselines& baselines, Observation& row) {
  auto baseline = energy_in(line, "fp16_energy_j_per_1k_tok", "baseline_joules_per_token");
  const auto stated = line.number("vs_fp16_pct");
  const auto [first, last] = baselines.equal_range(pairing_of(line));
  if (!baseline && first != last && std::next(first) == last) {
    baseline = energy_of(*first->second);
    row.baseline_tokens_per_s = first->second->positive("throughput_tok_s");
  }
  try {
    row.delta_percent = checked_delta(row.joules_per_token, baseline, stated);
  } catch (const Error& error) {
    throw line.error(error.what(),
                     "Give the baseline of the same session as fp16_energy_j_per_1k_tok.");
  }
}

Observation observation_of(const Line& line, const Baselines& baselines) {
  Observation row{.origin = Origin::imported,
                  .session_id = cell(line, "session"),
                  .arm = cell(line, "arm"),
                  .timestamp = canonical_timestamp(cell(line, "timestamp_utc")),
                  .gpu_model = cell(line, "gpu"),
                  .gpu_arch = lower(cell(line, "gpu_arch")),
                  .num_gpus = line.count("num_gpus").value_or(1),
                  .engine = canonical_engine(cell(line, "engine")),
                  .stack_id = cell(line, "stack_id"),
                  .versions = format_versions(table_versions(line)),
                  .model = cell(line, "model"),
                  .params_b = line.positive("params_b"),
                  .precision = cell(line, "precision"),
                  .baseline = upper(line.text("baseline").value_or(kFp16)),
                  .batch_size = line.count("batch_size").value_or(1),
                  .window = lower(cell(line, "window")),
                  .thermal = lower(cell(line, "thermal")),
                  .n = line.count("n").value_or(1),
                  .joules_per_token = energy_of(line),
                  .tokens_per_s = line.positive("throughput_tok_s"),
                  .watts = line.positive("avg_power_w"),
                  .perplexity_delta_percent = table_perplexity_delta(line),
                  .flags = split(lower(cell(line, "flags")), ';')};
  if (!row.perplexity_delta_percent) row.perplexity_delta_percent = line.number("delta_ppl_pct");
  const auto low = line.number("interval_low");
  const auto high = line.number("interval_high");
  if (low && high) row.confidence_interval = {*low, *high};
  if (row.model.starts_with("synthetic:") && !row.has_flag(kSyntheticFlag))
    row.flags.emplace_back(kSyntheticFlag);
  compare(line, baselines, row);
  complete(row);
  if (row.engine == "unknown") {
    throw line.error(fmt::format("the precision '{}' is unknown", cell(line, "precision")),
                     "Correct it, or name its engine in a column `engine`.");
  }
  if (const auto fault = implausibility(row)) throw line.error(*fault);
  if (const auto fault = unit_slip(row)) throw line.error(*fault);
  return row;
}

}  // namespace

bool is_run_table(std::string_view csv) {
  if (!CsvTable::has_header(csv, run_columns())) return false;
  const std::vector<CsvColumn> columns = run_columns();
  return std::ranges::any_of(columns, [&](CsvColumn column) {
    column.required = true;
    return (column.name == "energy_j_per_1k_tok" || column.name == "joules_per_token") &&
           CsvTable::has_header(csv, {column});
  });
}

Findings findings_of_table(std::string_view csv, const std::string& origin) {
  const CsvTable table(csv, origin, run_columns());
  Baselines baselines;
  for (const Line& line : table.rows()) {
    if (is_baseline(line) && is_measured(table, line)) baselines.emplace(pairing_of(line), &line);
  }
  Findings findings;
  for (const Line& line : table.rows()) {
    if (!is_measured(table, line)) {
      findings.passed_over.push_back(fmt::format("line {} is not a measurement", line.line()));
    } else if (is_baseline(line)) {
      energy_of(line);
    } else {
      findings.rows.push_back(observation_of(line, baselines));
    }
  }
  if (findings.rows.empty() && findings.passed_over.empty())
    findings.passed_over.emplace_back("it has no quantized run");
  return findings;
}

}  // namespace ecocompute
