#include "validate/flat_rules.hpp"

#include <fmt/format.h>

#include "core/verdict.hpp"
#include "report/excerpt.hpp"
#include "report/report_record.hpp"

namespace ecocompute {
namespace {

void note_magnitude(const ReportFacts& facts, RuleFindings& findings) {
  if (!facts.joules_per_token) return;
  const double joules = facts.joules_per_token->value();
  if (joules == 0) findings.note("energy_per_1m_tokens_mj is 0, which no measurement gives");
  if (joules <= most_plausible_joules(facts.params_b.value_or(7))) return;
  findings.note(fmt::format(
      "energy_per_1m_tokens_mj is in megajoules, so {0} means {0} J for each token, far above "
      "published figures; if it is millijoules per token, write {1}",
      joules, rounded(joules / 1e3, 9)));
}

void note_delta(const Json& report, const ReportFacts& facts, double delta,
                RuleFindings& findings) {
  if (delta <= -100) {
    findings.note(fmt::format("delta_percent is {}, but nothing saves 100% or more", delta));
  }
  if (facts.precision == facts.baseline && facts.arm.value_or(facts.precision) == facts.precision &&
      delta != 0) {
    findings.note(fmt::format("precision is the baseline's, yet delta_percent is {}", delta));
  }
  const auto crossover = find_number(report, "crossover_threshold_b");
  if (crossover && facts.params_b && (*facts.params_b - *crossover) * delta > 0) {
    findings.note(fmt::format(
        "params_b {} against crossover_threshold_b {} promises a {}, yet delta_percent is {}",
        *facts.params_b, *crossover, delta > 0 ? "saving" : "cost", delta));
  }
  const auto& interval = facts.confidence_interval;
  if (interval && interval->low > interval->high) {
    findings.note("confidence_interval has its high end first");
  } else if (interval && (delta < interval->low || delta > interval->high)) {
    findings.note(fmt::format("delta_percent {} lies outside confidence_interval", delta));
  }
}

void note_decisions(const Json& report, const ReportFacts& facts, double delta,
                    RuleFindings& findings) {
  const auto recommendation = find_string(report, "recommendation");
  const std::string supported = name_of(recommend(facts.confidence_interval));
  if ((recommendation == "quantize" && delta >= 0) ||
      (recommendation == "do_not_quantize" && delta < 0)) {
    findings.note(
        fmt::format("recommendation is {}, yet delta_percent is {}", *recommendation, delta));
  } else if (recommendation && facts.confidence_interval && *recommendation != supported &&
             !report.contains("withheld") &&
             record::in_precision_alone(measurement_of(report, facts).comparison.differs_in)) {
    findings.note(fmt::format("recommendation is {}, yet confidence_interval gives {}",
                              excerpt(*recommendation), supported));
  }
  if (find_string(report, "eco_gate") != eco_gate_name(true)) return;
  if (recommendation && *recommendation != "quantize") {
    findings.note("eco_gate is allow_quant, yet recommendation is " + excerpt(*recommendation));
  } else if (!recommendation && delta >= 0) {
    findings.note(fmt::format("eco_gate is allow_quant, yet delta_percent is {}", delta));
  }
}

}  // namespace

void note_flat_oddities(const Json& report, RuleFindings& findings) {
  const ReportFacts facts = report_facts(report, "the report");
  if (facts.extended) {
    const Json& reasons = find(report, "extensions");
    findings.note("it is +ext, so the official schema does not hold it");
    for (const Json& reason : reasons) {
      if (reason.is_string()) findings.notes.back() += "; " + excerpt(reason.get<std::string>());
    }
  }
  note_magnitude(facts, findings);
  if (!facts.delta_percent) return;
  note_delta(report, facts, *facts.delta_percent, findings);
  note_decisions(report, facts, *facts.delta_percent, findings);
}

}  // namespace ecocompute
