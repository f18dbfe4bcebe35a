#include "validate/validate.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "report/excerpt.hpp"
#include "report/flat_report.hpp"
#include "report/session_file.hpp"
#include "validate/energy_rules.hpp"
#include "validate/flat_rules.hpp"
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

const SchemaCheck& schema_for(DocumentKind kind, bool extended) {
  using enum DocumentKind;
  if (kind == session) return compiled<session, false>("session");
  if (kind == flat) {
    return extended ? compiled<flat, true>("flat+ext") : compiled<flat, false>("flat");
  }
  return extended ? compiled<energy, true>("energy+ext") : compiled<energy, false>("energy");
}

std::string version_of(const Json& document, DocumentKind kind) {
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
      "level C also needs three sessions or two cards, with the spread stated; validate a folder "
      "to count them");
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
  Validation result{.kind = kind_of(value)};
  if (result.kind == DocumentKind::other) result.kind = DocumentKind::energy;
  result.version = version_of(value, result.kind);
  RuleFindings& findings = result.findings;
  const SchemaCheck& schema =
      options.schema != nullptr ? *options.schema : schema_for(result.kind, is_extended(value));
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
    note_flat_oddities(value, findings);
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

}  // namespace ecocompute
