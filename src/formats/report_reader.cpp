#include "formats/report_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/date_time.hpp"
#include "base/error.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "formats/flat_report.hpp"
#include "formats/measurement_json.hpp"
#include "formats/quality_fields.hpp"
#include "model/answers.hpp"
#include "model/stack.hpp"

namespace ecocompute {
namespace {

bool has_any_key(const Json& document, std::initializer_list<const char*> keys) {
  return std::ranges::any_of(keys, [&](const char* key) { return document.contains(key); });
}

bool is_flat_report(const Json& report) { return document_kind(report) == DocumentKind::flat; }

std::optional<Joules> millijoules_at(const Json& report, std::string_view path) {
  const auto number = find_number(report, path);
  return number ? std::optional(Joules::from_millijoules(*number)) : std::nullopt;
}

bool is_written_by_us(const Json& report) {
  return string_or_empty(report, "provenance/tool").starts_with("ecocompute ");
}

/// The block of an energy.json that holds its figures.
const Json& figures_block(const Json& report) {
  const bool is_slope = string_or_empty(report, "measurement/window") == "differenced";
  return find(report, is_slope ? "differenced" : "results");
}

void read_energy_conditions(const Json& report, Conditions& conditions) {
  conditions.gpu_model = string_or_empty(report, "system_under_test/gpu");
  conditions.gpu_arch = string_or_empty(report, "system_under_test/gpu_arch");
  conditions.num_gpus =
      std::max(find_count(report, "system_under_test/accelerator_count").value_or(1), 1);
  if (const auto limit = find_positive(report, "environment/power_limit_w"))
    conditions.power_limit_w = limit;
  constexpr std::string_view direct = "direct-";
  const std::string source = string_or_empty(report, "measurement_source");
  conditions.sensor = source.starts_with(direct) ? source.substr(direct.size()) : "";

  if (const auto stack = stated_stack(report)) {
    conditions.engine = stack->engine;
    conditions.versions = format_versions(stack_versions(*stack));
  }
  conditions.options = string_or_empty(report, "engine/options");
  if (find(report, "environment/clock_lock_applied") == true)
    conditions.options += conditions.options.empty() ? "clocks=locked" : ",clocks=locked";

  conditions.model = string_or_empty(report, "workload/model_name");
  conditions.params_b = find_number(report, "workload/params_b");
  conditions.precision = string_or_empty(report, "workload/precision");
  if (const auto rate = find_positive(report, "workload/rate")) conditions.rate = rate;
  conditions.window = string_or_empty(report, "measurement/window");
  conditions.thermal = string_or_empty(report, "thermal/mode");

  // The user's own prompts and their answers have no one length.
  if (conditions.window == kAnswersWindow) return;
  const auto prompt = find_count(report, "workload/context_length");
  const auto time = stated_time(report);
  // Until that day the reference recorded its default context, and read about 20 tokens.
  const bool only_nominal =
      !is_written_by_us(report) && prompt == 2048 && time && *time < "2026-10-16";
  if (prompt > 0 && !only_nominal) conditions.prompt_tokens = prompt;
  const auto tokens = find_count(report, "measurement/tokens_per_run");
  if (tokens > 0 && conditions.window != "differenced") conditions.tokens = tokens;
}

void read_energy_blocks(const Json& report, Measurement& result) {
  read_energy_conditions(report, result.conditions);
  result.session_id = string_or_empty(report, "provenance/session_id");
  result.arm = string_or_empty(report, "provenance/arm");
  if (find(report, "workload/synthetic_weights") == true) result.add_flag(kSyntheticFlag);

  const Json& figures = figures_block(report);
  result.joules_per_token = millijoules_at(figures, "energy_per_token_mj");
  result.tokens_per_s = find_number(figures, "throughput_tokens_per_s");
  result.watts = find_number(figures, "avg_power_watts");
  result.perplexity = find_number(report, "quality/value");

  Comparison& comparison = result.comparison;
  comparison.baseline = find_string(report, "provenance/baseline").value_or(kFp16.name);
  comparison.differs_in = split(string_or_empty(report, "provenance/differs_in"), ';');
  comparison.delta_percent = find_number(figures, "vs_fp16_energy_pct");
  comparison.perplexity_delta_percent = find_number(report, "quality/delta_vs_fp16_pct");
  if (const auto interval = find_interval(report, "quality/delta_interval_pct"))
    comparison.perplexity_delta_interval = interval;
  read_part(find(report, "quality/divergence"), comparison.divergence);
  if (!comparison.delta_percent && result.joules_per_token && is_baseline_arm(result))
    comparison.delta_percent = 0;
}

/// Reads the keys of the flat schema whose names are not those of a Measurement's fields.
void read_flat_keys(const Json& report, Measurement& result) {
  result.conditions.model = string_or_empty(report, "model_name");
  if (const auto variant = find_string(report, "precision_variant"))
    result.conditions.precision = *variant;
  // Megajoules per million tokens are joules per token.
  const auto joules = find_number(report, "energy_per_1m_tokens_mj");
  result.joules_per_token = joules ? std::optional(Joules(*joules)) : std::nullopt;
  result.comparison.baseline = find_string(report, "baseline").value_or(kFp16.name);
  if (find(report, "synthetic") == true) result.add_flag(kSyntheticFlag);
}

}  // namespace

DocumentKind document_kind(const Json& document) {
  if (string_or_empty(document, "format").starts_with("ecocompute-session/"))
    return DocumentKind::session;
  if (has_any_key(document, {"system_under_test", "workload"})) return DocumentKind::energy;
  if (document.contains("energy_per_1m_tokens_mj")) return DocumentKind::flat;
  if (string_or_empty(document, "schema_version").starts_with("ecocompute-energy"))
    return DocumentKind::energy;
  const bool flat =
      has_any_key(document, {"gpu_model", "measurement_method"}) ||
      (document.contains("gpu_arch") && has_any_key(document, {"model_name", "delta_percent"}));
  return flat ? DocumentKind::flat : DocumentKind::other;
}

Measurement read_report(const Json& report, const std::string& origin) {
  const DocumentKind kind = document_kind(report);
  if (kind != DocumentKind::energy && kind != DocumentKind::flat) {
    throw invalid_input(origin + " is neither an energy.json nor a flat report",
                        "See `ecocompute schema` for the formats.");
  }
  Measurement result;
  // Either format may carry a Measurement's fields at its top. The format's own keys outrank them.
  read_fields(report, result);
  if (kind == DocumentKind::energy) {
    read_energy_blocks(report, result);
  } else {
    read_flat_keys(report, result);
  }
  result.conditions.batch_size = stated_batch_size(report).value_or(1);
  result.timestamp =
      canonical_timestamp(stated_time(report).value_or(string_or_empty(report, "date")));
  // A slow run's speed rounds to 0.
  if (result.tokens_per_s <= 0) result.tokens_per_s.reset();
  if (result.watts <= 0) result.watts.reset();
  if (result.conditions.model.starts_with("synthetic:")) result.add_flag(kSyntheticFlag);
  if (const auto reason = why_withheld(report)) {
    result.withheld = *reason;
    result.add_flag(kWithheld);
  }
  withhold_if_stated_uncertain(string_or_empty(report, "recommendation"), result);
  return result;
}

bool is_extended(const Json& report) {
  return string_or_empty(report, is_flat_report(report) ? "schema" : "schema_version")
      .ends_with(kExtendedSuffix);
}

bool is_recut(const Json& report) {
  return is_flat_report(report) ? find(report, "recut") == true : report.contains("recut");
}

std::optional<std::string> stated_basis(const Json& report) {
  return find_string(report, is_flat_report(report) ? "basis" : "results/basis");
}

std::optional<std::string> stated_time(const Json& report) {
  return find_string(report, is_flat_report(report) ? "timestamp" : "timestamp_utc");
}

std::optional<int> stated_batch_size(const Json& report) {
  return find_count(report, is_flat_report(report) ? "batch_size" : "workload/batch_size");
}

std::optional<Joules> stated_baseline_energy(const Json& report) {
  if (is_flat_report(report)) return std::nullopt;
  return millijoules_at(figures_block(report), "fp16_energy_per_token_mj");
}

std::optional<Stack> stated_stack(const Json& report) {
  const Json& packages = find(report, "software/packages");
  if (packages.empty() && find(report, "engine").empty()) return std::nullopt;
  Stack stack;
  if (packages.is_object()) {
    for (const auto& [name, version] : packages.items()) {
      if (version.is_string()) stack.packages[name] = version.get<std::string>();
    }
  }
  // Without the block, the format means transformers.
  stack.engine = lower(trim(string_or_empty(report, "engine/name")));
  if (stack.engine.empty()) stack.engine = kTransformers.name;
  stack.engine_version =
      find_string(report, "engine/version").value_or(string_or_empty(packages, stack.engine));
  stack.torch_cuda = find_string(report, "software/torch_cuda");
  return stack;
}

std::optional<int> find_count(const Json& report, std::string_view path) {
  const auto number = find_number(report, path);
  if (!number || *number != std::floor(*number) || *number < 0 ||
      *number > std::numeric_limits<int>::max()) {
    return std::nullopt;
  }
  return static_cast<int>(*number);
}

bool is_baseline_arm(const Measurement& result) {
  const std::string& precision = result.conditions.precision;
  return precision == result.comparison.baseline && (result.arm.empty() || result.arm == precision);
}

std::optional<NonMeasurement> why_not_measured(const Json& report) {
  if (report.contains("advice")) return {{"advice", "it is advice, not a measurement"}};
  const auto basis = stated_basis(report);
  if (basis && lower(*basis) != "measured")
    return {{*basis, "its `basis` is " + excerpt(*basis) + ", not measured"}};
  if (!basis && document_kind(report) == DocumentKind::energy)
    return {{"unknown", "it has no `basis` to say that it was measured"}};
  // The official flat format has no basis, and its prose is all there is to go by.
  if (!basis && describes_an_estimate(string_or_empty(report, "measurement_method")))
    return {{"estimated", "its method says that it is an estimate"}};
  for (const char* path : {"measurement_source", "measurement_method", "measurement/method",
                           "results/note", "power_trace/note"}) {
    const std::string text = lower(string_or_empty(report, path));
    if (contains(text, "illustrative") || contains(text, "ecocompute-dataset")) {
      return {{"illustrative", fmt::format("its {} says that it is not a measurement",
                                           replace_all(path, "/", "."))}};
    }
  }
  return std::nullopt;
}

bool describes_an_estimate(std::string_view text) {
  static const std::vector<std::string> words = split(
      "estimat interpolat extrapolat predict simulat illustrative modelled modeled fitted curve "
      "ecocompute-dataset",
      ' ');
  const std::string lowered = lower(text);
  // "NVML at stock TDP" is a reading.
  return (contains(lowered, "tdp") && !lowered.starts_with("nvml")) ||
         std::ranges::any_of(words, [&](const auto& word) { return contains(lowered, word); });
}

std::optional<std::string> why_withheld(const Json& report) {
  if (const Json& stated = find(report, "withheld"); !stated.is_null() && stated != false)
    return string_or_empty(stated, "");
  // Release 0.1.0 put a run's doubt in the note, which other tools use for any remark.
  if (!is_written_by_us(report) || string_or_empty(report, "results/basis") != "measured")
    return std::nullopt;
  return find_string(report, "results/note");
}

}  // namespace ecocompute
