#include "report/flat_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/precision.hpp"
#include "io/sharing.hpp"
#include "report/record_json.hpp"
#include "report/redaction.hpp"
#include "report/session_terms.hpp"
#include "stats/decision.hpp"
#include "stats/results.hpp"

namespace ecocompute {
namespace {

constexpr int kLeastContextLength = 128;

bool is_one_of(std::string_view value, std::initializer_list<std::string_view> allowed) {
  return std::ranges::find(allowed, value) != allowed.end();
}

std::string schema_precision(const std::string& precision) {
  return is_one_of(precision, {"FP8_WO", "FP8_DYN"}) ? "FP8" : precision;
}

std::vector<std::string> flat_extensions(const FlatReport& report) {
  std::vector<std::string> reasons = report.extensions;
  if (!is_one_of(report.gpu_arch, {"turing", "ampere", "ada", "hopper", "blackwell"})) {
    reasons.push_back("the schema has no architecture " + report.gpu_arch);
  }
  if (!is_one_of(schema_precision(report.precision), {"FP16", "NF4", "INT8", "FP8"})) {
    reasons.push_back("the schema has no precision " + report.precision);
  }
  if (!report.params_b || *report.params_b < 0.1 || *report.params_b > 1000) {
    reasons.emplace_back("the model's size is unknown or outside 0.1 to 1000 billion");
  }
  return reasons;
}

std::string flat_method(const Session& session, const Measurement& result) {
  const Plan& plan = session.plan;
  std::string method = "measured: " + energy_method(session.sensor);
  std::optional<double> slowest;
  for (const Run& run : session.runs) {
    if (run.arm != result.arm || !run.figures || !run.figures->achieved_rate_hz) continue;
    slowest = std::min(slowest.value_or(HUGE_VAL), *run.figures->achieved_rate_hz);
  }
  if (slowest && !session.sensor.is_command()) method += fmt::format(" at {:.0f} Hz", *slowest);
  method += fmt::format("; {} window, {}{} iterations of {} tokens; n = {} paired repeats; {}",
                        session.window(), session.sensor.is_command() ? "at least " : "",
                        plan.iterations, fmt::join(plan.output_lengths(), "/"), result.n,
                        engine_name(session, result.arm));
  if (session.synthetic()) method += "; synthetic (random) weights";
  return method;
}

}  // namespace

Json flat_report_to_json(const FlatReport& report) {
  const std::vector<std::string> extensions = flat_extensions(report);
  Json json{{"schema", std::string(kFlatSchema) + (extensions.empty() ? "" : kExtendedSuffix)},
            {"gpu_arch", report.gpu_arch},
            {"gpu_model", report.gpu_model},
            {"model_name", report.model_name}};
  set_if_known(json, "params_b", report.params_b);
  json["precision"] = schema_precision(report.precision);
  json["batch_size"] = report.batch_size;
  if (report.context_length >= kLeastContextLength) json["context_length"] = report.context_length;
  // Megajoules per million tokens are joules per token.
  json["energy_per_1m_tokens_mj"] = rounded(report.joules_per_token.value(), 6);
  json["delta_percent"] = rounded(report.delta_percent, 3);
  set_if_known(json, "crossover_threshold_b", rounded(report.crossover_threshold_b, 2));
  json["measurement_method"] = report.measurement_method;
  if (const auto& interval = report.confidence_interval) {
    json["confidence_interval"] = Interval{rounded(interval->low, 3), rounded(interval->high, 3)};
  }
  if (report.recommendation) json["recommendation"] = name_of(*report.recommendation);
  if (report.allow_quant) json["eco_gate"] = eco_gate_name(*report.allow_quant);
  set_if_known(json, "timestamp", report.timestamp);
  set_if_known(json, "dataset_version", report.dataset_version);
  if (json["precision"] != report.precision) json["precision_variant"] = report.precision;
  if (!extensions.empty()) json["extensions"] = extensions;
  json.update(report.extra);
  return shareable_document(std::move(json));
}

FlatReport flat_report_of(const record::Measurement& measurement) {
  const record::Conditions& conditions = measurement.conditions;
  const record::Comparison& comparison = measurement.comparison;
  FlatReport report{
      .gpu_arch = conditions.gpu_arch,
      .gpu_model = conditions.gpu_model,
      .model_name = conditions.model,
      .params_b = conditions.params_b,
      .precision = conditions.precision,
      .batch_size = conditions.batch_size,
      .joules_per_token = measurement.joules_per_token.value(),
      .delta_percent = comparison.delta_percent.value_or(0),
      .measurement_method = fmt::format("measured: n = {}; {}", measurement.n, conditions.engine),
      .confidence_interval = comparison.confidence_interval,
      .recommendation = recommendation_of(measurement)};
  const Json fields = measurement_to_json(measurement);
  for (const auto& [key, value] : fields.items()) {
    const bool told_otherwise =
        is_one_of(key, {"gpu_arch", "gpu_model", "model", "params_b", "precision", "batch_size",
                        "joules_per_token", "baseline_joules_per_token", "delta_percent",
                        "confidence_interval", "recommendation", "timestamp", "doubtful"});
    if (!told_otherwise && !value.is_null() && value != Json::object()) report.extra[key] = value;
  }
  // The schema's timestamp needs a time of day.
  if (const auto time = find_string(fields, "timestamp"); time && time->ends_with('Z')) {
    report.timestamp = time;
  } else if (time) {
    report.extra["date"] = *time;
  }
  if (!comparison.baseline.empty() && comparison.baseline != kFp16)
    report.extensions.push_back("the baseline is " + comparison.baseline + ", not FP16");
  if (conditions.window == kLoadWindow) report.extensions.emplace_back(kUnderLoadExtension);
  if (!record::in_precision_alone(comparison.differs_in))
    report.extensions.push_back(
        fmt::format("it differs from its baseline in {}", fmt::join(comparison.differs_in, ", ")));
  return report;
}

std::optional<FlatReport> flat_report_of(const Session& session, const Measurement& result) {
  // The baseline has a report too, against itself.
  Measurement stated = shareable_result(with_stated_comparison(session, result));
  if (!stated.compares_energy()) return std::nullopt;
  const LoadLevel level = load_level(result);
  if (level.is_fixed_batch()) {
    stated.tokens_per_s = rounded(result.tokens_per_s, 3);
    stated.watts = rounded(result.watts, 3);
  }
  FlatReport report = flat_report_of(stated);
  report.extra["synthetic"] = session.synthetic();
  if (level.is_fixed_batch()) {
    report.model_name = model_name(session, result.arm);
    report.context_length = session.plan.context_length;
    report.measurement_method = flat_method(session, result);
    report.allow_quant = opens_gate(session.plan, result);
    report.timestamp = session.finished_utc.value_or(session.started_utc);
    if (result.wall) {
      // The gate follows these, where the report's own figures are the card's.
      report.extra["host_watts"] = session.plan.host_watts;
      report.extra["wall"] = wall_to_json(stated.wall, deciding_verdict(result));
    }
  } else {
    report.measurement_method =
        fmt::format("measured: {}; under load, {}; n = {} paired repeats",
                    energy_method(session.sensor), level_text(level), result.n);
  }
  if (!session.warnings.empty()) report.extra["warnings"] = session.warnings;
  return report;
}

}  // namespace ecocompute
