#include "validate/flat_rules.hpp"

#include <fmt/format.h>

#include "core/verdict.hpp"
#include "report/excerpt.hpp"
#include "report/report_reader.hpp"

namespace ecocompute {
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
             record::in_precision_alone(stated.comparison.differs_in)) {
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
  const Measurement stated = read_report(report, "the report");
  if (is_extended(report)) {
    const Json& reasons = find(report, "extensions");
    findings.note("it is +ext, so the official schema does not hold it");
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
