// What the upstream project would make of a report. The tests hold this to the verdicts that its
// validator, release schema-1.3-r6, gave.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "report/report_reader.hpp"
#include "validate/energy_rules.hpp"
#include "validate/sidecar.hpp"

namespace ecocompute {
namespace {

/// `place` is an item of power_trace.files, or lies in one.
bool reference_checks_trace(const Json& report, const Violation& violation) {
  const std::vector<std::string> steps = split(violation.place, '/');
  if (steps.size() != 3 || steps[1] != "files") return false;
  const Json& item = find(report, "power_trace/files").at(std::stoul(steps[2]));
  const std::string& clause = violation.clause;
  if (clause == "4.7.5" && !is_inner_path(find_string(item, "file").value_or(""))) return true;
  // It opens only a file that has a digest.
  if (clause == "4.7.5" || clause == "4.7.6" || clause == "4.7.8") return item.contains("sha256");
  return clause.starts_with("4.7.");
}

bool reference_checks(const Json& report, const Violation& violation) {
  const std::string& clause = violation.clause;
  const std::string& place = violation.place;
  if (place.starts_with("power_trace/files/")) return reference_checks_trace(report, violation);
  if (clause == "4.2.1" || clause == "4.3.3" || clause == "4.6.1")
    return find(report, place).is_null();
  if (clause == "4.5.1") return place.starts_with("software");
  if (clause == "4.5.3") return !find(report, "software/differs_from_reference_pins").empty();
  if (clause == "4.6.2") return place == "thermal/arm_order";
  if (clause == "4.C") return place == "results/basis" || place == "engine/name";
  if (clause == "4.5/4.4.3") return find(report, place).empty();
  return clause.starts_with("4.3.") ||
         std::ranges::count(split("4.1.1 4.1.4 4.4.1 4.5.2 4.5.4 4.6.3 4.6.4", ' '), clause) > 0;
}

}  // namespace

void note_upstream_view(const Json& report, RuleFindings& findings) {
  const std::vector<Violation>& violations = findings.violations;
  const auto is_shared = [&](const Violation& each) { return reference_checks(report, each); };
  if (is_extended(report)) {
    findings.note("the reference validator refuses a +ext report as schema-invalid");
  } else if (!violations.empty() && std::ranges::none_of(violations, is_shared)) {
    std::set<std::string> clauses;
    for (const Violation& each : violations) clauses.insert("§" + each.clause);
    findings.note(fmt::format(
        "the reference validator does not check what fails here ({}), so it may accept the report",
        fmt::join(clauses, ", ")));
  }
  const bool sound = std::ranges::all_of(violations, [](const Violation& each) {
    return each.clause == "4.8" || each.place == "engine/name";
  });
  if (const auto obstacles = main_pool_obstacles(report); sound && !obstacles.empty()) {
    findings.note(fmt::format("it falls outside the upstream main pool, which wants {}",
                              fmt::join(obstacles, "; ")));
  }
}

}  // namespace ecocompute
