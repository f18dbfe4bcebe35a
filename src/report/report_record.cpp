#include "report/report_record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/date_time.hpp"
#include "core/text.hpp"
#include "record/stack_id.hpp"
#include "report/excerpt.hpp"
#include "report/record_json.hpp"

namespace ecocompute {
namespace {

bool is_ours(const Json& report) {
  return find_string(report, "provenance/tool").value_or("").starts_with("ecocompute ");
}

/// What an energy.json says beyond ReportFacts.
void read_energy_blocks(const Json& report, const ReportFacts& facts, record::Measurement& into) {
  record::Conditions& conditions = into.conditions;
  conditions.num_gpus = std::max(facts.accelerator_count.value_or(1), 1);
  if (const auto limit = find_number(report, "environment/power_limit_w"); limit > 0)
    conditions.power_limit_w = limit;
  if (facts.stack) conditions.versions = format_versions(versions_of(*facts.stack));
  conditions.options = find_string(report, "engine/options").value_or("");
  if (find(report, "environment/clock_lock_applied") == true)
    conditions.options += conditions.options.empty() ? "clocks=locked" : ",clocks=locked";
  // Until that day the reference recorded its default context, and read about 20 tokens.
  const bool only_nominal = !is_ours(report) && facts.context_length == 2048 && facts.timestamp &&
                            *facts.timestamp < "2026-10-16";
  if (facts.context_length > 0 && !only_nominal) conditions.prompt_tokens = facts.context_length;
  if (facts.tokens_per_run > 0 && facts.window != "differenced")
    conditions.tokens = facts.tokens_per_run;
  if (const auto rate = find_number(report, "workload/rate"); rate > 0) conditions.rate = rate;
  conditions.thermal = facts.thermal_mode.value_or("");
  into.perplexity = find_number(report, "quality/value");
  into.comparison.differs_in =
      split(find_string(report, "provenance/differs_in").value_or(""), ';');
}

}  // namespace

record::Measurement measurement_of(const Json& report, const ReportFacts& facts) {
  record::Measurement measurement;
  read_fields(report, measurement);
  if (facts.kind == DocumentKind::energy) read_energy_blocks(report, facts, measurement);
  record::Conditions& conditions = measurement.conditions;
  conditions.gpu_model = facts.gpu;
  conditions.gpu_arch = facts.gpu_arch;
  conditions.sensor = facts.sensor.value_or("");
  if (facts.stack) conditions.engine = facts.stack->engine;
  conditions.model = facts.model_name;
  conditions.params_b = facts.params_b;
  conditions.precision = facts.precision;
  conditions.batch_size = facts.batch_size.value_or(1);
  conditions.window = facts.window.value_or("");
  measurement.session_id = facts.session_id.value_or("");
  measurement.arm = facts.arm.value_or("");
  measurement.timestamp =
      canonical_timestamp(facts.timestamp.value_or(find_string(report, "date").value_or("")));
  measurement.joules_per_token = facts.joules_per_token;
  // A slow run's speed rounds to 0.
  measurement.tokens_per_s = facts.tokens_per_s > 0 ? facts.tokens_per_s : std::nullopt;
  measurement.watts = facts.watts > 0 ? facts.watts : std::nullopt;
  record::Comparison& comparison = measurement.comparison;
  comparison.baseline = facts.baseline;
  comparison.delta_percent = facts.delta_percent;
  comparison.perplexity_delta_percent = facts.perplexity_delta_percent;

  if (facts.synthetic) measurement.add_flag(kSyntheticFlag);
  if (const auto reason = why_withheld(report)) {
    measurement.withheld = *reason;
    measurement.add_flag(kWithheld);
  }
  heed_recommendation(find_string(report, "recommendation").value_or(""), measurement);
  return measurement;
}

std::optional<Disguise> disguise_of(const Json& report, const ReportFacts& facts) {
  if (report.contains("advice")) return {{"advice", "it is advice, not a measurement"}};
  if (facts.basis && lower(*facts.basis) != "measured")
    return {{*facts.basis, "its basis is " + excerpt(*facts.basis) + ", not measured"}};
  if (facts.kind == DocumentKind::energy && !facts.basis) return {{"unknown", "it names no basis"}};
  // The official flat format has no basis, and its prose is all there is to go by.
  if (!facts.basis && describes_an_estimate(facts.method))
    return {{"estimated", "its method says that it is an estimate"}};
  for (const char* path : {"measurement_source", "measurement_method", "measurement/method",
                           "results/note", "power_trace/note"}) {
    const std::string text = lower(find_string(report, path).value_or(""));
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
    return find_string(stated, "").value_or("");
  // Release 0.1.0 put a run's doubt in the note, which other tools use for any remark.
  if (!is_ours(report) || find_string(report, "results/basis") != "measured") return std::nullopt;
  return find_string(report, "results/note");
}

}  // namespace ecocompute
