#include "derive/convert.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/missing_results.hpp"
#include "base/csv/csv_writer.hpp"
#include "base/date_time.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "formats/flat_report.hpp"
#include "formats/measurement_json.hpp"
#include "formats/quality_fields.hpp"
#include "formats/report_reader.hpp"
#include "formats/session_file.hpp"
#include "validate/energy_rules.hpp"

namespace ecocompute {
namespace {

const std::vector<std::string>& columns() {
  static const std::vector<std::string> names = with_shared_columns(split(
      "source,gpu_model,gpu_arch,model_name,params_b,arm,precision,baseline,batch_size,"
      "context_length,engine,sensor,window,basis,synthetic,recut,n,energy_per_1m_tokens_mj,"
      "joules_per_token,delta_percent,ci_low,ci_high,tokens_per_s,watts,perplexity_delta_percent,"
      "crossover_threshold_b,recommendation,eco_gate,measurement_method,timestamp,dataset_version,"
      "session_id,schema",
      ','));
  return names;
}

/// The `basis` to write, so that an estimate does not come out looking like a measurement.
std::string converted_basis(const Json& report) {
  const auto non_measurement = why_not_measured(report);
  return non_measurement ? non_measurement->basis : "measured";
}

/// The flat report's `measurement_method` for an energy.json.
std::string converted_method(const Json& report, const Measurement& result) {
  const std::string basis = converted_basis(report);
  std::string method = fmt::format("{}: {}", basis, string_or_empty(report, "measurement/method"));
  // An estimate carries the rate and the counts of a run that never took place.
  if (basis != "measured") return method;
  if (const auto rate = find_number(report, "measurement/sample_rate_hz")) {
    method += fmt::format(" at {} Hz", *rate);
  }
  const Conditions& conditions = result.conditions;
  if (!conditions.window.empty()) method += fmt::format("; {} window", conditions.window);
  if (const auto iterations = find_count(report, "measurement/iterations");
      iterations && conditions.tokens)
    method += fmt::format("; {} iterations of {} tokens", *iterations, *conditions.tokens);
  return method +
         (result.has_flag(kSyntheticFlag) ? "; n = 1; synthetic (random) weights" : "; n = 1");
}

void remark_on_losses(const Json& report, const Json& flat, std::vector<std::string>& remarks) {
  std::vector<std::string> lost;
  for (const char* place :
       {"software", "engine/version", "thermal", "environment", "power_trace", "provenance",
        "system_under_test/host", "results/total_energy_joules", "results/note", "warnings"}) {
    if (!find(report, place).empty()) lost.push_back(dotted_place(place));
  }
  if (!flat.contains("context_length") && !find(report, "workload/context_length").is_null()) {
    lost.emplace_back("workload.context_length (a flat report needs 128 or more)");
  }
  if (!flat.contains("timestamp") && report.contains("timestamp_utc")) {
    lost.emplace_back("timestamp_utc (not a date-time with a zone)");
  }
  if (!lost.empty())
    remarks.push_back(fmt::format("this format leaves out: {}", fmt::join(lost, ", ")));
}

/// `delta_percent` is left out where the report has none.
Json flat_form(const Json& report, const std::string& origin) {
  Measurement result = read_report(report, origin);
  if (!result.joules_per_token || result.joules_per_token->value() < 0 ||
      !stated_batch_size(report)) {
    throw invalid_input(origin + " has no usable energy per token or batch size",
                        "`ecocompute validate` shows what is wrong with it.");
  }
  if (result.conditions.params_b <= 0) result.conditions.params_b.reset();
  // A flat report's context_length is the capacity, and an energy.json's is the prompt's length.
  const auto capacity = find_count(report, "workload/context_capacity");
  Json keys{{"context_length", capacity ? capacity : find_count(report, "workload/context_length")},
            {"measurement_method", converted_method(report, result)},
            // One run has no interval to recommend by.
            {"recommendation", nullptr},
            {"basis", converted_basis(report)}};
  if (const auto time = stated_time(report); time && is_date_time(*time)) keys["timestamp"] = *time;
  if (result.has_flag(kSyntheticFlag)) keys["synthetic"] = true;
  if (is_recut(report)) keys["recut"] = true;
  Json flat = flat_report(result, keys);
  if (stated_basis(report) != "measured") flat.erase("n");
  return flat;
}

Conversion energy_to_flat_report(const Json& report, const std::string& origin) {
  Conversion conversion;
  std::vector<std::string>& remarks = conversion.remarks;
  Json& flat = conversion.reports.emplace_back(flat_form(report, origin));
  if (flat["basis"] != "measured") remarks.emplace_back("this is an estimate, not a measurement");
  RuleFindings doubts;
  check_figure_rules(report, doubts);
  for (const Violation& doubt : doubts.violations) {
    remarks.push_back("its figures disagree: " + doubt.message);
    flat["warnings"].push_back(remarks.back());
  }
  if (!doubts.violations.empty()) flat["flags"].push_back(kConflictingMetadata);
  remark_on_losses(report, flat, remarks);
  return conversion;
}

Conversion session_to_flat_reports(const Json& document, const std::string& origin) {
  const Session session = session_from_json(document, origin);
  Conversion conversion;
  std::optional<MissingResult> first_missing;
  for (const Measurement& result : session.results) {
    if (const auto missing = why_no_energy_change(session, result)) {
      if (!first_missing) first_missing = missing;
      conversion.remarks.push_back(
          fmt::format("{} is left out, because {}", result_name(result), missing->cause));
    } else if (const auto flat = session_flat_report(session, result)) {
      conversion.reports.push_back(*flat);
      if (result.is_withheld()) {
        conversion.remarks.push_back(fmt::format("the result of {} is not trusted, because {}",
                                                 result_name(result), result.withheld));
      }
    }
  }
  if (conversion.reports.empty()) {
    const MissingResult missing = first_missing.value_or(MissingResult{
        "its results are incomplete", "Restore the file as `ecocompute measure` wrote it."});
    throw invalid_input(
        fmt::format("{} has no energy figure to convert, because {}", origin, missing.cause),
        missing.remedy);
  }
  conversion.remarks.emplace_back("this format leaves out the single runs and their temperatures");
  return conversion;
}

Conversion document_to_flat_reports(const Document& document, const std::string& origin) {
  const Validation validation = validate(document);
  require_schema_valid(validation, origin);
  if (validation.kind == DocumentKind::session)
    return session_to_flat_reports(document.value, origin);
  if (validation.kind == DocumentKind::energy) return energy_to_flat_report(document.value, origin);
  Conversion unchanged{.remarks = validation.findings.notes};
  unchanged.reports.push_back(document.value);
  return unchanged;
}

Json flat_report_to_row(const Json& flat, const std::string& origin,
                        std::vector<std::string>& remarks) {
  Json row = measurement_to_cells(read_report(flat, origin));
  // These stay as the report states them, or empty.
  for (const char* key : {"n", "baseline", "recommendation"}) row[key] = find(flat, key);
  if (const auto time = stated_time(flat)) row["timestamp"] = *time;
  std::vector<std::string> lost;
  for (const auto& [key, value] : flat.items()) {
    if (std::ranges::find(columns(), key) != columns().end()) {
      row.emplace(key, Json(value));
    } else if (key != "confidence_interval" && key != "precision_variant" && key != "extensions" &&
               key != "date" && std::ranges::count(kQualityKeys, key) == 0) {
      lost.push_back(excerpt(key));
    }
  }
  const std::string remark = fmt::format("the CSV has no column for: {}", fmt::join(lost, ", "));
  if (!lost.empty() && std::ranges::find(remarks, remark) == remarks.end())
    remarks.push_back(remark);
  row["source"] = origin;
  row["basis"] = converted_basis(flat);
  row["ci_low"] = Json(row["interval_low"]);
  row["ci_high"] = Json(row["interval_high"]);
  return row;
}

}  // namespace

Conversion convert_to_flat(const Document& document, const std::string& origin) {
  Conversion conversion = document_to_flat_reports(document, origin);
  for (const Json& flat : conversion.reports) {
    if (!flat.contains("delta_percent")) {
      throw invalid_input(
          origin + " has no change in energy against a baseline, which a flat report requires",
          "Convert it with --to csv, or measure it beside FP16.");
    }
    require_schema_valid(validate({.value = flat}), "the flat form of " + origin);
    if (document_kind(document.value) != DocumentKind::flat && is_extended(flat)) {
      conversion.remarks.push_back(
          fmt::format("{} is marked +ext, since the official schema cannot hold it: {}",
                      excerpt(flat["precision"].get<std::string>()),
                      fmt::join(flat["extensions"].get<std::vector<std::string>>(), "; ")));
    }
  }
  return conversion;
}

Conversion convert_to_rows(const Document& document, const std::string& origin) {
  Conversion conversion = document_to_flat_reports(document, origin);
  for (Json& flat : conversion.reports) flat = flat_report_to_row(flat, origin, conversion.remarks);
  return conversion;
}

std::string rows_to_csv(const std::vector<Json>& rows) { return csv_table(columns(), rows); }

}  // namespace ecocompute
