#include "report/flat_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/session_terms.hpp"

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

std::string flat_method(const Session& session, const ArmResult& result) {
  const Plan& plan = session.plan;
  std::string method = "measured: " + energy_method(session.sensor);
  std::optional<double> slowest;
  for (const Run& run : session.runs) {
    if (run.arm != result.arm || !run.figures || !run.figures->achieved_rate_hz) continue;
    slowest = std::min(slowest.value_or(HUGE_VAL), *run.figures->achieved_rate_hz);
  }
  if (slowest) method += fmt::format(" at {:.0f} Hz", *slowest);
  method += fmt::format("; {} window, {} iterations of {} tokens; n = {} paired repeats; {}",
                        session.window(), plan.iterations, fmt::join(plan.output_lengths(), "/"),
                        result.n, engine_name(session));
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
  return json;
}

std::optional<FlatReport> flat_report_of(const Session& session, const ArmResult& result) {
  if (!result.joules_per_token || !result.delta_percent) return std::nullopt;
  const Plan& plan = session.plan;
  FlatReport report{.gpu_arch = session.sensor.devices.at(0).arch,
                    .gpu_model = device_names(session.sensor),
                    .model_name = model_name(session, result.arm),
                    .params_b = session.params_b(),
                    .precision = result.precision,
                    .batch_size = plan.batch_size,
                    .context_length = plan.context_length,
                    .joules_per_token = *result.joules_per_token,
                    .delta_percent = *result.delta_percent,
                    .measurement_method = flat_method(session, result),
                    .confidence_interval = result.confidence_interval,
                    .recommendation = result.recommendation,
                    .allow_quant = result.allow_quant,
                    .timestamp = session.finished_utc.value_or(session.started_utc),
                    .extensions = baseline_extensions(plan)};
  Json& extra = report.extra;
  extra = {{"basis", "measured"},
           {"n", result.n},
           {"arm", result.arm},
           {"baseline", plan.baseline().precision},
           {"engine", engine_name(session)},
           {"window", session.window()},
           {"sensor", session.sensor.kind},
           {"synthetic", session.synthetic()},
           {"session_id", session.id}};
  set_if_known(extra, "tokens_per_s", rounded(result.tokens_per_s, 3));
  set_if_known(extra, "watts", rounded(result.watts, 3));
  set_if_known(extra, "perplexity_delta_percent", rounded(result.perplexity_delta_percent, 3));
  set_if_known(extra, "withheld", result.withheld);
  if (!session.warnings.empty()) extra["warnings"] = session.warnings;
  return report;
}

}  // namespace ecocompute
