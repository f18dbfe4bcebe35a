#include "evidence/export.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/text.hpp"
#include "evidence/stack_id.hpp"
#include "io/csv_writer.hpp"

namespace ecocompute {
namespace {

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

bool has_time_of_day(const Observation& row) { return contains(row.timestamp, "T"); }

Recommendation recommendation_of(const Observation& row) {
  return row.has_flag(kWithheld) ? Recommendation::uncertain : recommend(row.confidence_interval);
}

}  // namespace

Json observation_to_json(const Observation& row) {
  return {{"origin", name_of(row.origin)},
          {"session_id", row.session_id},
          {"timestamp", text_or_null(row.timestamp + (has_time_of_day(row) ? "Z" : ""))},
          {"gpu_model", row.gpu_model},
          {"gpu_arch", text_or_null(row.gpu_arch)},
          {"num_gpus", row.num_gpus},
          {"engine", row.engine},
          {"stack_id", row.stack_id},
          {"versions", parse_versions(row.versions)},
          {"model", text_or_null(row.model)},
          {"params_b", row.params_b},
          {"arm", row.arm.empty() ? row.precision : row.arm},
          {"precision", row.precision},
          {"baseline", row.baseline},
          {"batch_size", row.batch_size},
          {"window", text_or_null(row.window)},
          {"thermal", text_or_null(row.thermal)},
          {"basis", "measured"},
          {"n", row.n},
          {"joules_per_token", rounded(row.joules_per_token.value(), 9)},
          {"baseline_joules_per_token", rounded(row.baseline_joules_per_token().value(), 9)},
          {"tokens_per_s", row.tokens_per_s},
          {"watts", row.watts},
          {"delta_percent", rounded(row.delta_percent, 6)},
          {"confidence_interval", row.confidence_interval},
          {"perplexity_delta_percent", rounded(row.perplexity_delta_percent, 3)},
          {"recommendation", name_of(recommendation_of(row))},
          {"doubtful", !doubts_of(row).empty()},
          {"flags", row.flags},
          {"doi", text_or_null(row.doi)},
          {"credit", text_or_null(row.credit)}};
}

std::string observations_to_csv(const std::vector<Observation>& rows) {
  static const std::vector<std::string> columns = split(
      "origin session_id timestamp gpu_model gpu_arch num_gpus engine stack_id model params_b arm "
      "precision "
      "baseline batch_size window thermal basis n joules_per_token baseline_joules_per_token "
      "tokens_per_s watts "
      "delta_percent interval_low interval_high perplexity_delta_percent torch cuda transformers "
      "bitsandbytes "
      "torchao llama.cpp vllm flags doi credit",
      ' ');
  std::vector<Json> records;
  for (const Observation& row : rows) {
    Json record = parse_versions(row.versions);
    record.update(observation_to_json(row));
    record["arm"] = text_or_null(row.arm);
    record["flags"] = fmt::to_string(fmt::join(row.flags, ";"));
    if (row.confidence_interval) {
      record["interval_low"] = row.confidence_interval->low;
      record["interval_high"] = row.confidence_interval->high;
    }
    records.push_back(std::move(record));
  }
  return csv_table(columns, records);
}

FlatReport flat_report_of(const Observation& row) {
  FlatReport report{.gpu_arch = row.gpu_arch,
                    .gpu_model = row.gpu_model,
                    .model_name = row.model,
                    .params_b = row.params_b,
                    .precision = row.precision,
                    .batch_size = row.batch_size,
                    .joules_per_token = row.joules_per_token,
                    .delta_percent = row.delta_percent,
                    .measurement_method = fmt::format("measured: n = {}; {}", row.n, row.engine),
                    .confidence_interval = row.confidence_interval,
                    .recommendation = recommendation_of(row),
                    .extra = {{"basis", "measured"},
                              {"n", row.n},
                              {"baseline", row.baseline},
                              {"engine", row.engine},
                              {"stack_id", row.stack_id},
                              {"session_id", row.session_id},
                              {"origin", name_of(row.origin)},
                              {"flags", row.flags}}};
  if (has_time_of_day(row)) report.timestamp = row.timestamp + "Z";
  if (row.baseline != kFp16)
    report.extensions.push_back("the baseline is " + row.baseline + ", not FP16");
  for (const auto& [key, text] : {std::pair{"arm", row.arm},
                                  {"window", row.window},
                                  {"doi", row.doi},
                                  {"credit", row.credit}}) {
    if (!text.empty()) report.extra[key] = text;
  }
  set_if_known(report.extra, "tokens_per_s", row.tokens_per_s);
  set_if_known(report.extra, "watts", row.watts);
  set_if_known(report.extra, "perplexity_delta_percent", rounded(row.perplexity_delta_percent, 3));
  return report;
}

}  // namespace ecocompute
