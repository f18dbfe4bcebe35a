#include "evidence/from_results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"
#include "evidence/cards.hpp"
#include "evidence/models.hpp"
#include "evidence/stack_id.hpp"
#include "report/report_facts.hpp"
#include "report/session_terms.hpp"

namespace ecocompute {
namespace {

/// In points at a ratio of 1: a delta may be printed as a whole number.
constexpr double kDeltaRounding = 0.6;

Observation observation_of(const Session& session, const ArmResult& result, Origin origin) {
  const Plan& plan = session.plan;
  Observation row{
      .origin = origin,
      .session_id = session.id,
      .arm = result.arm,
      .timestamp = canonical_timestamp(session.finished_utc.value_or(session.started_utc)),
      .gpu_model = device_names(session.sensor),
      .gpu_arch = session.sensor.devices.at(0).arch,
      .num_gpus = static_cast<int>(session.sensor.devices.size()),
      .engine = canonical_engine(engine_name(session)),
      .versions = session.stack ? format_versions(versions_of(*session.stack)) : "",
      .model = plan.model.empty() ? model_name(session, result.arm) : plan.model,
      .params_b = session.params_b(),
      .precision = result.precision,
      .baseline = plan.baseline().precision,
      .batch_size = plan.batch_size,
      .window = session.window(),
      .thermal = plan.thermal,
      .n = result.n,
      .joules_per_token = result.joules_per_token.value_or(Joules()),
      .delta_percent = result.delta_percent.value_or(0),
      .confidence_interval = result.confidence_interval,
      .tokens_per_s = result.tokens_per_s,
      .baseline_tokens_per_s = session.results[0].tokens_per_s,
      .watts = result.watts,
      .perplexity_delta_percent = result.perplexity_delta_percent};
  if (session.synthetic()) row.flags.emplace_back(kSyntheticFlag);
  if (result.withheld) row.flags.emplace_back(kWithheld);
  complete(row);
  return row;
}

std::optional<std::string> why_no_measurement(const Json& report, const ReportFacts& facts) {
  if (report.contains("advice")) return "it is advice, not a measurement";
  if (facts.recut) return "it is cut from another report's traces";
  if (facts.basis && lower(*facts.basis) != "measured")
    return "its basis is " + *facts.basis + ", not measured";
  if (facts.kind == DocumentKind::energy && !facts.basis) return "it names no basis";
  // The official flat format has no basis, and its prose is all there is to go by.
  if (!facts.basis && describes_an_estimate(facts.method))
    return "its method says that it is an estimate";
  for (const char* path : {"measurement_source", "results/note", "power_trace/note"}) {
    const std::string text = lower(find_string(report, path).value_or(""));
    if (contains(text, "illustrative") || contains(text, "ecocompute-dataset")) {
      return fmt::format("its {} says that it is not a measurement", replace_all(path, "/", "."));
    }
  }
  if (equals_ignoring_case(facts.precision, facts.baseline) &&
      facts.delta_percent.value_or(0) == 0) {
    return "it is a baseline";
  }
  if (facts.joules_per_token && !facts.delta_percent && !facts.baseline_joules_per_token)
    return "it has no baseline";
  return std::nullopt;
}

Observation observation_of(const Json& report, const ReportFacts& facts) {
  if (facts.gpu.empty() || facts.model_name.empty() || facts.precision.empty()) {
    throw invalid_input("it lacks the card, the model or the precision");
  }
  if (!facts.joules_per_token) throw invalid_input("it has no energy per token");
  if (facts.batch_size.value_or(0) < 1) throw invalid_input("it has no batch size of 1 or more");
  Observation row{
      .origin = Origin::imported,
      .session_id = facts.session_id.value_or(""),
      .arm = facts.arm.value_or(""),
      .timestamp = canonical_timestamp(facts.timestamp.value_or("")),
      .gpu_model = facts.gpu,
      .gpu_arch = lower(facts.gpu_arch),
      .num_gpus = std::max(facts.accelerator_count.value_or(1), 1),
      .engine = facts.stack ? canonical_engine(facts.stack->engine) : "",
      .stack_id = find_string(report, "stack_id").value_or(""),
      .versions = facts.stack ? format_versions(versions_of(*facts.stack)) : "",
      .model = facts.model_name,
      .params_b = facts.params_b,
      .precision = facts.precision,
      .baseline = facts.baseline,
      .batch_size = facts.batch_size.value_or(1),
      .window = facts.window.value_or(""),
      .thermal = facts.thermal_mode.value_or(""),
      .n = std::max(facts.n.value_or(1), 1),
      .joules_per_token = *facts.joules_per_token,
      .delta_percent = checked_delta(*facts.joules_per_token, facts.baseline_joules_per_token,
                                     facts.delta_percent),
      .confidence_interval = facts.confidence_interval,
      .tokens_per_s = facts.tokens_per_s,
      .watts = facts.watts,
      .perplexity_delta_percent = facts.perplexity_delta_percent};
  if (const Json& flags = find(report, "flags"); flags.is_array()) {
    for (const Json& flag : flags) row.flags.push_back(find_string(flag, "").value_or(""));
  }
  if (facts.synthetic && !row.has_flag(kSyntheticFlag)) row.flags.emplace_back(kSyntheticFlag);
  if (report.contains(kWithheld)) row.flags.emplace_back(kWithheld);
  complete(row);
  if (const auto fault = implausibility(row)) throw invalid_input(*fault);
  if (const auto fault = unit_slip(row); fault && report.contains("energy_per_1m_tokens_mj")) {
    throw invalid_input(*fault);
  }
  return row;
}

}  // namespace

std::vector<Observation> observations_of(const Session& session, Origin origin) {
  std::vector<Observation> rows;
  if (session.sensor.devices.empty() || session.plan.arms.empty()) return rows;
  for (const ArmResult& result : session.results) {
    if (result.arm != session.plan.baseline().label && result.n > 0 && result.joules_per_token &&
        result.delta_percent) {
      rows.push_back(observation_of(session, result, origin));
    }
  }
  return rows;
}

Findings findings_of_report(const Json& report, const std::string& origin) {
  const ReportFacts facts = report_facts(report, origin);
  if (const auto reason = why_no_measurement(report, facts)) return {.passed_over = {*reason}};
  Findings findings;
  if (facts.session_id && facts.arm && facts.sensor) {
    findings.standing = facts.n > 1 ? Standing::whole_session : Standing::part_of_session;
  }
  try {
    findings.rows = {observation_of(report, facts)};
  } catch (const Error& error) {
    throw invalid_input(origin + ": " + error.what(),
                        "`ecocompute validate` checks the whole report.");
  }
  return findings;
}

bool describes_an_estimate(std::string_view text) {
  const std::string lowered = lower(text);
  return std::ranges::any_of(
      split("estimat interpolat extrapolat predict simulat illustrative modelled modeled fitted "
            "curve tdp ecocompute-dataset",
            ' '),
      [&](const std::string& word) { return contains(lowered, word); });
}

double checked_delta(Joules energy, std::optional<Joules> baseline, std::optional<double> stated) {
  if (!baseline && !stated) throw invalid_input("it has no FP16 baseline to compare with");
  if (!baseline) return *stated;
  if (baseline->value() <= 0 || energy.value() <= 0)
    throw invalid_input("an energy is not above 0");
  const double ratio = energy / *baseline;
  if (stated && std::abs(*stated - percent_change(ratio)) > kDeltaRounding * std::max(ratio, 1.0)) {
    throw invalid_input(fmt::format("it states a change of {:+g}%, but its energies give {:+.1f}%",
                                    *stated, percent_change(ratio)));
  }
  return percent_change(ratio);
}

void complete(Observation& row) {
  if (row.engine.empty()) row.engine = engine_of_precision(row.precision).value_or("unknown");
  row.precision = canonical_precision(row.precision, row.engine);
  if (row.stack_id.empty())
    row.stack_id = make_stack_id(row.engine, row.precision, parse_versions(row.versions));
  if (!row.params_b) row.params_b = facts_from_name(row.model).params_b;
  row.gpu_arch = card_named(row.gpu_model, row.gpu_arch.empty() ? "unknown" : row.gpu_arch).arch;
  if (row.session_id.empty()) row.session_id = row.timestamp.empty() ? "undated" : row.timestamp;
}

}  // namespace ecocompute
