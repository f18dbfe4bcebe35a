#include "validate/validate.hpp"

#include <fmt/format.h>

#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "formats/flat_report.hpp"
#include "formats/report_reader.hpp"
#include "formats/session_file.hpp"
#include "model/verdict.hpp"
#include "validate/energy_rules.hpp"
#include "validate/schema_check.hpp"
#include "validate/schemas.hpp"

namespace ecocompute {
namespace {

/// Each is compiled when first needed, as that is most of the work for a single report.
template <DocumentKind kind, bool extended>
const SchemaCheck& compiled(const char* name) {
  static const SchemaCheck check(built_in_schema(name), name);
  return check;
}

const SchemaCheck& compiled_schema(DocumentKind kind, bool extended) {
  using enum DocumentKind;
  if (kind == session) return compiled<session, false>("session");
  if (kind == flat) {
    return extended ? compiled<flat, true>("flat+ext") : compiled<flat, false>("flat");
  }
  return extended ? compiled<energy, true>("energy+ext") : compiled<energy, false>("energy");
}

std::string document_version(const Json& document, DocumentKind kind) {
  if (kind == DocumentKind::flat) {
    return std::string(kFlatSchema) + (is_extended(document) ? kExtendedSuffix : "");
  }
  const char* key = kind == DocumentKind::session ? "format" : "schema_version";
  return excerpt(find_string(document, key).value_or("no version"));
}

Verdict judge_energy(const Document& document, Profile profile,
                     const std::optional<fs::path>& folder, RuleFindings& findings) {
  const Json& report = document.value;
  if (!document.saved_as.empty()) {
    findings.note(fmt::format(
        "it is saved as {}; the reference validator reads only JSON in UTF-8 with no BOM",
        document.saved_as));
  }
  check_protocol_rules(report, findings);
  check_figure_rules(report, findings);
  check_trace_rules(report, folder, findings);
  const Verdict core =
      findings.violations.empty() ? Verdict::protocol_conformant : Verdict::schema_valid;
  if (profile == Profile::core) return core;

  check_dataset_rules(report, folder.has_value(), findings);
  if (!findings.violations.empty()) return core;
  findings.note(
      "level C also needs three sessions or two cards, with the spread stated; they are counted "
      "for the reports of a folder");
  findings.note("a maintainer of the dataset still reviews every submission");
  return Verdict::dataset_eligible;
}

Verdict judge_session(const Json& session, RuleFindings& findings) {
  try {
    session_from_json(session, "the session");
    return Verdict::schema_valid;
  } catch (const Error& error) {
    findings.violate(kSchemaClause, "", error.what(), "restore the file as `measure` wrote it");
    return Verdict::schema_invalid;
  }
}

}  // namespace

const char* name_of(Profile profile) {
  return profile == Profile::core ? "v1.1-core" : "dataset-eligible";
}

Profile parse_profile(std::string_view name) {
  for (const Profile profile : {Profile::core, Profile::dataset_eligible}) {
    if (equals_ignoring_case(name, name_of(profile))) return profile;
  }
  throw usage_error(fmt::format("there is no profile '{}'", excerpt(name)),
                    "Choose v1.1-core or dataset-eligible.");
}

const char* name_of(Verdict verdict) {
  if (verdict == Verdict::schema_invalid) return "schema-invalid";
  if (verdict == Verdict::schema_valid) return "schema-valid";
  return verdict == Verdict::protocol_conformant ? "protocol-conformant" : "dataset-eligible";
}

ExitCode Validation::exit_code() const {
  if (verdict == Verdict::schema_invalid) return ExitCode::invalid_input;
  return findings.violations.empty() ? ExitCode::done : ExitCode::answer_is_no;
}

Validation validate(const Document& document, const ValidationOptions& options,
                    const std::optional<fs::path>& folder) {
  const Json& value = document.value;
  Validation result{.kind = document_kind(value)};
  if (result.kind == DocumentKind::other) result.kind = DocumentKind::energy;
  result.version = document_version(value, result.kind);
  RuleFindings& findings = result.findings;
  const SchemaCheck& schema = options.schema != nullptr
                                  ? *options.schema
                                  : compiled_schema(result.kind, is_extended(value));
  findings.violations = schema.check(value);
  if (findings.violations.size() >= SchemaCheck::kMostErrors) {
    findings.note(fmt::format("only the first {} errors are shown", findings.violations.size()));
  }
  if (!findings.violations.empty()) return result;

  if (result.kind == DocumentKind::energy) {
    result.verdict = judge_energy(document, options.profile, folder, findings);
    note_upstream_view(value, findings);
  } else if (result.kind == DocumentKind::session) {
    result.verdict = judge_session(value, findings);
  } else {
    result.verdict = Verdict::schema_valid;
    note_flat_inconsistencies(value, findings);
    if (options.profile == Profile::dataset_eligible) {
      findings.note("a flat report stops at level A; only an energy.json can enter the dataset");
    }
  }
  return result;
}

void require_schema_valid(const Validation& validation, const std::string& origin) {
  if (validation.verdict != Verdict::schema_invalid) return;
  std::string cause = origin + " does not pass its schema:";
  for (const Violation& violation : validation.findings.violations) {
    cause += "\n  - " + describe(violation);
  }
  throw invalid_input(cause);
}

Json validation_to_json(const Validation& validation, const std::string& name, Profile profile) {
  Json violations = Json::array();
  Json details = Json::array();
  for (const Violation& violation : validation.findings.violations) {
    violations.push_back(describe(violation));
    details.push_back({{"clause", violation.clause},
                       {"place", violation.place},
                       {"message", violation.message},
                       {"remedy", violation.remedy}});
  }
  return {{"report", name},
          {"profile", name_of(profile)},
          {"verdict", name_of(validation.verdict)},
          {"violations", std::move(violations)},
          {"notes", validation.findings.notes},
          {"format", validation.version},
          {"details", std::move(details)}};
}

namespace {

void note_magnitude(const Measurement& stated, RuleFindings& findings) {
  if (!stated.joules_per_token) return;
  const double joules = stated.joules_per_token->value();
  if (joules == 0) findings.note("energy_per_1m_tokens_mj is 0, which no measurement gives");
  if (joules <= most_plausible_joules(stated.conditions.params_b.value_or(7))) return;
  findings.note(fmt::format(
      "energy_per_1m_tokens_mj is in megajoules, so {0} means {0} J for each token, far above "
      "published figures; if it is millijoules per token, write {1}",
      joules, rounded(joules / 1e3, 9)));
}

void note_delta(const Json& report, const Measurement& stated, double delta,
                RuleFindings& findings) {
  if (delta <= -100) {
    findings.note(fmt::format("delta_percent is {}, but nothing saves 100% or more", delta));
  }
  if (is_baseline_arm(stated) && delta != 0) {
    findings.note(fmt::format("precision is the baseline's, yet delta_percent is {}", delta));
  }
  const auto& params_b = stated.conditions.params_b;
  const auto crossover = find_number(report, "crossover_threshold_b");
  if (crossover && params_b && (*params_b - *crossover) * delta > 0) {
    findings.note(fmt::format(
        "params_b {} against crossover_threshold_b {} promises a {}, yet delta_percent is {}",
        *params_b, *crossover, delta > 0 ? "saving" : "cost", delta));
  }
  const auto& interval = stated.comparison.confidence_interval;
  if (interval && interval->low > interval->high) {
    findings.note("confidence_interval has its high end first");
  } else if (interval && (delta < interval->low || delta > interval->high)) {
    findings.note(fmt::format("delta_percent {} lies outside confidence_interval", delta));
  }
}

void note_decisions(const Json& report, const Measurement& stated, double delta,
                    RuleFindings& findings) {
  const auto recommendation = find_string(report, "recommendation");
  const std::string supported =
      name_of(recommend(verdict_of(stated.comparison.confidence_interval)));
  if ((recommendation == "quantize" && delta >= 0) ||
      (recommendation == "do_not_quantize" && delta < 0)) {
    findings.note(
        fmt::format("recommendation is {}, yet delta_percent is {}", *recommendation, delta));
  } else if (recommendation && stated.comparison.confidence_interval &&
             *recommendation != supported && !report.contains("withheld") &&
             in_precision_alone(stated.comparison.differs_in)) {
    findings.note(fmt::format("recommendation is {}, yet confidence_interval gives {}",
                              excerpt(*recommendation), supported));
  }
  // The gate may follow another change than the card's for each token.
  if (find_string(report, "eco_gate") != eco_gate_name(true) || stated.answers ||
      find(report, "wall").is_object()) {
    return;
  }
  if (recommendation && *recommendation != "quantize") {
    findings.note("eco_gate is allow_quant, yet recommendation is " + excerpt(*recommendation));
  } else if (!recommendation && delta >= 0) {
    findings.note(fmt::format("eco_gate is allow_quant, yet delta_percent is {}", delta));
  }
}

}  // namespace

void note_flat_inconsistencies(const Json& report, RuleFindings& findings) {
  const Measurement stated = read_report(report, "the report");
  if (is_extended(report)) {
    const Json& reasons = find(report, "extensions");
    findings.note(
        "it is +ext, which means that it has values that the official schema does not allow");
    for (const Json& reason : reasons) {
      if (reason.is_string()) findings.notes.back() += "; " + excerpt(reason.get<std::string>());
    }
  }
  note_magnitude(stated, findings);
  if (const auto delta = stated.comparison.delta_percent) {
    note_delta(report, stated, *delta, findings);
    note_decisions(report, stated, *delta, findings);
  }
}

}  // namespace ecocompute
