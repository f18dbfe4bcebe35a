#include "report/report_facts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.hpp"
#include "core/precision.hpp"
#include "core/text.hpp"
#include "report/flat_report.hpp"

namespace ecocompute {
namespace {

bool has_any(const Json& document, std::initializer_list<const char*> keys) {
  return std::ranges::any_of(keys, [&](const char* key) { return document.contains(key); });
}

std::optional<int> find_count(const Json& report, std::string_view path) {
  const auto number = find_number(report, path);
  if (!number || *number != std::floor(*number) || *number < 0 ||
      *number > std::numeric_limits<int>::max()) {
    return std::nullopt;
  }
  return static_cast<int>(*number);
}

std::optional<Joules> find_millijoules(const Json& report, std::string_view path) {
  const auto number = find_number(report, path);
  return number ? std::optional(Joules::from_millijoules(*number)) : std::nullopt;
}

std::optional<Stack> stack_of(const Json& report) {
  const Json& packages = find(report, "software/packages");
  if (packages.empty() && find(report, "engine").empty()) return std::nullopt;
  Stack stack;
  if (packages.is_object()) {
    for (const auto& [name, version] : packages.items()) {
      if (version.is_string()) stack.packages[name] = version.get<std::string>();
    }
  }
  // Without the block, the format means transformers.
  stack.engine = lower(trim(find_string(report, "engine/name").value_or("")));
  if (stack.engine.empty()) stack.engine = "transformers";
  stack.engine_version = find_string(report, "engine/version")
                             .value_or(find_string(packages, stack.engine).value_or(""));
  stack.backend = find_string(report, "engine/backend");
  stack.build_info = find_string(report, "engine/build_info");
  stack.python = find_string(report, "software/python");
  stack.torch_cuda = find_string(report, "software/torch_cuda");
  return stack;
}

void read_energy_results(const Json& report, ReportFacts& facts) {
  const bool slope = facts.window == "differenced";
  const Json& results = find(report, slope ? "differenced" : "results");
  facts.joules_per_token = find_millijoules(results, "energy_per_token_mj");
  facts.baseline_joules_per_token = find_millijoules(results, "fp16_energy_per_token_mj");
  facts.delta_percent = find_number(results, "vs_fp16_energy_pct");
  facts.tokens_per_s = find_number(results, "throughput_tokens_per_s");
  facts.watts = find_number(results, "avg_power_watts");
  facts.perplexity_delta_percent = find_number(report, "quality/delta_vs_fp16_pct");
  if (facts.basis == "measured") facts.n = 1;
  // A second arm of the baseline's precision is told by its label.
  const bool is_baseline =
      facts.precision == facts.baseline && facts.arm.value_or(facts.precision) == facts.precision;
  if (!facts.delta_percent && facts.joules_per_token && is_baseline) facts.delta_percent = 0;
}

ReportFacts energy_facts(const Json& report) {
  ReportFacts facts{.gpu = find_string(report, "system_under_test/gpu").value_or(""),
                    .gpu_arch = find_string(report, "system_under_test/gpu_arch").value_or(""),
                    .accelerator_count = find_count(report, "system_under_test/accelerator_count"),
                    .gpu_uuid = find_string(report, "environment/gpu_uuid"),
                    .driver = find_string(report, "software/nvidia_driver"),
                    .stack = stack_of(report),
                    .model_name = find_string(report, "workload/model_name").value_or(""),
                    .params_b = find_number(report, "workload/params_b"),
                    .synthetic = find(report, "workload/synthetic_weights") == true,
                    .precision = find_string(report, "workload/precision").value_or(""),
                    .baseline = find_string(report, "provenance/baseline").value_or(kFp16),
                    .batch_size = find_count(report, "workload/batch_size"),
                    .context_length = find_count(report, "workload/context_length"),
                    .context_capacity = find_count(report, "workload/context_capacity"),
                    .basis = find_string(report, "results/basis"),
                    .method = find_string(report, "measurement/method").value_or(""),
                    .window = find_string(report, "measurement/window"),
                    .thermal_mode = find_string(report, "thermal/mode"),
                    .tokens_per_run = find_count(report, "measurement/tokens_per_run"),
                    .iterations = find_count(report, "measurement/iterations"),
                    .timestamp = find_string(report, "timestamp_utc"),
                    .session_id = find_string(report, "provenance/session_id"),
                    .arm = find_string(report, "provenance/arm"),
                    .recut = report.contains("recut")};
  constexpr std::string_view direct = "direct-";
  const std::string source = find_string(report, "measurement_source").value_or("");
  if (source.starts_with(direct)) facts.sensor = source.substr(direct.size());
  // Provenance holds only strings.
  if (const auto repeat = parse_number(find_string(report, "provenance/repeat").value_or(""))) {
    facts.repeat = find_count(*repeat, "");
  }
  read_energy_results(report, facts);
  return facts;
}

ReportFacts flat_facts(const Json& report) {
  ReportFacts facts{.gpu = find_string(report, "gpu_model").value_or(""),
                    .gpu_arch = find_string(report, "gpu_arch").value_or(""),
                    .model_name = find_string(report, "model_name").value_or(""),
                    .params_b = find_number(report, "params_b"),
                    .synthetic = find(report, "synthetic") == true,
                    .precision = find_string(report, "precision_variant")
                                     .value_or(find_string(report, "precision").value_or("")),
                    .baseline = find_string(report, "baseline").value_or(kFp16),
                    .batch_size = find_count(report, "batch_size"),
                    .context_length = find_count(report, "context_length"),
                    .basis = find_string(report, "basis"),
                    .method = find_string(report, "measurement_method").value_or(""),
                    .sensor = find_string(report, "sensor"),
                    .window = find_string(report, "window"),
                    .delta_percent = find_number(report, "delta_percent"),
                    .n = find_count(report, "n"),
                    .tokens_per_s = find_number(report, "tokens_per_s"),
                    .watts = find_number(report, "watts"),
                    .perplexity_delta_percent = find_number(report, "perplexity_delta_percent"),
                    .timestamp = find_string(report, "timestamp"),
                    .session_id = find_string(report, "session_id"),
                    .arm = find_string(report, "arm"),
                    .recut = find(report, "recut") == true};
  if (const auto engine = find_string(report, "engine")) facts.stack = Stack{.engine = *engine};
  // Megajoules per million tokens are joules per token.
  if (const auto energy = find_number(report, "energy_per_1m_tokens_mj")) {
    facts.joules_per_token = Joules(*energy);
    if (facts.delta_percent > -100) {
      facts.baseline_joules_per_token = Joules(*energy / (1 + (*facts.delta_percent / 100)));
    }
  }
  const Json& interval = find(report, "confidence_interval");
  if (interval.is_array() && interval.size() == 2 && interval[0].is_number() &&
      interval[1].is_number()) {
    facts.confidence_interval = interval.get<Interval>();
  }
  return facts;
}

}  // namespace

DocumentKind kind_of(const Json& document) {
  if (find_string(document, "format").value_or("").starts_with("ecocompute-session/")) {
    return DocumentKind::session;
  }
  if (has_any(document, {"system_under_test", "workload"})) return DocumentKind::energy;
  if (document.contains("energy_per_1m_tokens_mj")) return DocumentKind::flat;
  if (find_string(document, "schema_version").value_or("").starts_with("ecocompute-energy")) {
    return DocumentKind::energy;
  }
  const bool flat =
      has_any(document, {"gpu_model", "measurement_method"}) ||
      (document.contains("gpu_arch") && has_any(document, {"model_name", "delta_percent"}));
  return flat ? DocumentKind::flat : DocumentKind::other;
}

bool is_extended(const Json& report) {
  const char* key = kind_of(report) == DocumentKind::flat ? "schema" : "schema_version";
  return find_string(report, key).value_or("").ends_with(kExtendedSuffix);
}

ReportFacts report_facts(const Json& report, const std::string& origin) {
  const DocumentKind kind = kind_of(report);
  if (kind != DocumentKind::energy && kind != DocumentKind::flat) {
    throw invalid_input(origin + " is neither an energy.json nor a flat report",
                        "See `ecocompute schema` for the formats.");
  }
  ReportFacts facts = kind == DocumentKind::energy ? energy_facts(report) : flat_facts(report);
  facts.kind = kind;
  facts.extended = is_extended(report);
  facts.synthetic = facts.synthetic || facts.model_name.starts_with("synthetic:");
  return facts;
}

}  // namespace ecocompute
