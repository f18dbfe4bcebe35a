#include "validate/energy_rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/model.hpp"
#include "formats/report_reader.hpp"
#include "model/plan.hpp"
#include "validate/sidecar.hpp"

namespace ecocompute {

std::vector<std::string> trace_names(const Json& report) {
  std::vector<std::string> names;
  for (const char* list : {"power_trace/files", "power_trace/device_files"}) {
    if (!find(report, list).is_array()) continue;
    for (const Json& item : find(report, list)) {
      if (const auto name = find_string(item, "file")) names.push_back(*name);
    }
  }
  return names;
}

bool is_measured(const Json& report) { return find_string(report, "results/basis") == "measured"; }

bool is_blank(const Json& value) {
  return !value.is_string() || trim(value.get_ref<const std::string&>()).empty();
}

std::string reported_engine(const Json& report) {
  const Json& name = find(report, "engine/name");
  return is_blank(name) ? kTransformers.name : lower(trim(name.get_ref<const std::string&>()));
}

std::string shown(const Json& value) { return value.is_null() ? "missing" : json_excerpt(value); }

std::optional<double> reported_tokens(const Json& report) {
  const double tokens =
      find_number(report, "results/tokens_generated")
          .value_or(find_number(report, "measurement/tokens_per_run").value_or(0) *
                    find_number(report, "measurement/iterations").value_or(0) *
                    find_number(report, "workload/batch_size").value_or(0));
  return tokens > 0 ? std::optional(tokens) : std::nullopt;
}

namespace {

/// Mean watts are a plain mean of samples, and the time is the loop's and not the sampler's, so
/// their product only comes near the integral. Published reports agree within 1%.
constexpr double kPowerTimesTimeShare = 0.1;

/// The extra tokens that each sequence may have, as a server may run past its limit to finish a
/// multi-byte character.
constexpr double kMostExtraTokens = 4;

constexpr const char* kRecompute = "work it out again from the measurement, and write a new report";

void violate_figure_rule(const Json& report, RuleFindings& findings, const char* clause,
                         const char* place, const std::string& evidence) {
  findings.violate(
      clause, place,
      fmt::format("{} is {}, but {}", dotted_place(place), shown(find(report, place)), evidence),
      kRecompute);
}

void check_signs(const Json& report, RuleFindings& findings) {
  for (const char* place : {"results/total_energy_joules", "results/energy_per_token_mj",
                            "results/fp16_energy_per_token_mj", "results/avg_power_watts",
                            "results/throughput_tokens_per_s", "results/tokens_generated",
                            "differenced/energy_per_token_mj"}) {
    if (find_number(report, place) && !find_positive(report, place)) {
      violate_figure_rule(report, findings, "4.1.3", place,
                          "it must be above zero for a card that did work");
    }
  }
}

void check_tokens(const Json& report, RuleFindings& findings) {
  const auto tokens = find_positive(report, "results/tokens_generated");
  const auto length = find_number(report, "measurement/tokens_per_run");
  const auto iterations = find_number(report, "measurement/iterations");
  const auto batch = find_number(report, "workload/batch_size");
  if (!tokens || !length || !iterations || !batch) return;
  // Requests straddle the edges of such a window, which only the extended schema has.
  if (find(report, "measurement/window") == "load") return;
  // The length that is given for the user's own prompts is a rounded mean.
  if (is_extended(report) && find(report, "workload/prompts").is_object()) return;
  const double extra = *tokens - (*length * *iterations * *batch);
  const bool owned_up = extra == find_positive(report, "measurement/extra_tokens");
  if (extra == 0 || (owned_up && extra <= kMostExtraTokens * *iterations * *batch)) return;
  violate_figure_rule(report, findings, "4.1.8", "results/tokens_generated",
                      fmt::format("{} iterations of {} tokens at batch {} make {}", *iterations,
                                  *length, *batch, *length * *iterations * *batch));
}

void check_energy_per_token(const Json& report, RuleFindings& findings) {
  const auto each = find_positive(report, "results/energy_per_token_mj");
  const auto total = find_positive(report, "results/total_energy_joules");
  const auto tokens = reported_tokens(report);
  if (each && !total && is_measured(report)) {
    findings.note("without results.total_energy_joules, the energy per token cannot be recomputed");
  }
  if (!each || !total || !tokens) return;
  if (overlap(before_rounding(*each, 3), scaled(before_rounding(*total, 3), 1e3 / *tokens))) return;
  violate_figure_rule(report, findings, "4.1.8", "results/energy_per_token_mj",
                      fmt::format("{} J over {} tokens is {:.3f} millijoules each", *total, *tokens,
                                  1e3 * *total / *tokens));
}

struct DeltaRule {
  const char* clause;
  const char* own;
  const char* baseline;
  int decimals;
  const char* delta;
  int delta_decimals;
};

void check_delta(const Json& report, RuleFindings& findings, const DeltaRule& rule) {
  const auto own = find_positive(report, rule.own);
  const auto baseline = find_positive(report, rule.baseline);
  const auto delta = find_number(report, rule.delta);
  if (!own || !baseline || !delta) return;
  const Interval ratio =
      quotient(before_rounding(*own, rule.decimals), before_rounding(*baseline, rule.decimals));
  if (overlap(before_rounding(*delta, rule.delta_decimals),
              {percent_change(ratio.low), percent_change(ratio.high)})) {
    return;
  }
  violate_figure_rule(report, findings, rule.clause, rule.delta,
                      fmt::format("{} against {} is {:.{}f}", *own, *baseline,
                                  percent_change(*own / *baseline), rule.delta_decimals));
}

void check_power_times_time(const Json& report, RuleFindings& findings) {
  const auto each = find_positive(report, "results/energy_per_token_mj");
  const auto watts = find_positive(report, "results/avg_power_watts");
  const auto speed = find_positive(report, "results/throughput_tokens_per_s");
  const auto tokens = reported_tokens(report);
  // Any other window holds more than the loop that the speed is taken from.
  const auto window = find_string(report, "measurement/window");
  if (!each || !watts || !speed || !tokens || window == "whole-process" || window == "custom")
    return;
  const double edges_s = 2 / find_positive(report, "measurement/sample_rate_hz").value_or(10);
  const Interval joules_each = quotient(before_rounding(*watts, 1), before_rounding(*speed, 1));
  if (overlap(scaled(before_rounding(*each, 3), 1e-3),
              widened(joules_each, kPowerTimesTimeShare, edges_s * *watts / *tokens))) {
    return;
  }
  violate_figure_rule(
      report, findings, "4.1.3", "results/energy_per_token_mj",
      fmt::format("avg_power_watts {} at throughput_tokens_per_s {} is about {:.0f}", *watts,
                  *speed, 1e3 * *watts / *speed));
}

void check_perplexity(const Json& report, RuleFindings& findings) {
  const auto value = find_number(report, "quality/value");
  const auto loss = find_number(report, "quality/mean_nll");
  if (value && *value < 1) {
    violate_figure_rule(report, findings, kFormatClause, "quality/value",
                        "no perplexity is below 1");
  } else if (value && loss) {
    const Interval losses = before_rounding(*loss, 6);
    if (!overlap(before_rounding(*value, 4), {std::exp(losses.low), std::exp(losses.high)})) {
      violate_figure_rule(report, findings, kFormatClause, "quality/value",
                          fmt::format("a mean_nll of {} gives {:.4f}", *loss, std::exp(*loss)));
    }
  }
  check_delta(
      report, findings,
      {kFormatClause, "quality/value", "quality/fp16_value", 4, "quality/delta_vs_fp16_pct", 3});
}

void note_power_above_limit(const Json& report, RuleFindings& findings) {
  const auto watts = find_positive(report, "results/avg_power_watts");
  const auto limit = find_positive(report, "environment/power_limit_w");
  const double cards = find_positive(report, "system_under_test/accelerator_count").value_or(1);
  if (watts && limit && *watts > 1.1 * *limit * cards) {
    findings.note(fmt::format("the mean power, {} W, is well above the card's limit of {} W",
                              *watts, *limit));
  }
}

}  // namespace

void check_figure_rules(const Json& report, RuleFindings& findings) {
  check_signs(report, findings);
  check_tokens(report, findings);
  check_energy_per_token(report, findings);
  check_delta(report, findings,
              {"4.2.1", "results/energy_per_token_mj", "results/fp16_energy_per_token_mj",
               is_measured(report) ? 3 : 2, "results/vs_fp16_energy_pct", 1});
  check_power_times_time(report, findings);
  check_perplexity(report, findings);
  note_power_above_limit(report, findings);
}

namespace {

constexpr int kMainPoolContext = 2048;

bool has_synthetic_weights(const Json& report) {
  return find(report, "workload/synthetic_weights") == true ||
         is_synthetic(string_or_empty(report, "workload/model_name"));
}

void check_traces(const Json& report, bool traces_opened, RuleFindings& findings) {
  const Json& files = find(report, "power_trace/files");
  const auto is_primary = [](const Json& item) { return find_string(item, "role") == "primary"; };
  if (std::none_of(files.begin(), files.end(), is_primary)) {
    findings.violate("4.5/4.4.3", "power_trace/files",
                     "power_trace.files has no trace of this arm, but level C needs one",
                     "measure again and keep the traces");
  } else if (!traces_opened) {
    findings.violate("4.5/4.4.3", "power_trace/files",
                     "power_trace.files were not opened, and level C requires them to be checked",
                     "run `ecocompute validate` in the folder that holds the traces");
  }
}

void check_environment(const Json& report, RuleFindings& findings) {
  const Json& environment = find(report, "environment");
  std::vector<std::string> lacking;
  if (!string_or_empty(environment, "gpu_uuid").starts_with("GPU-")) {
    lacking.emplace_back("gpu_uuid");
  }
  for (const char* place :
       {"power_limit_w", "clocks_mhz/sm_start", "clocks_mhz/mem_start", "clocks_mhz/sm_end",
        "clocks_mhz/mem_end", "temperature_c/idle_before"}) {
    if (find_number(environment, place).value_or(0) <= 0) lacking.push_back(dotted_place(place));
  }
  if (lacking.empty()) return;
  findings.violate("5", "environment",
                   fmt::format("environment has no usable {}, but level C needs a complete block",
                               fmt::join(lacking, ", ")),
                   "record the card's UUID, power limit, clocks and idle temperature");
}

}  // namespace

void check_dataset_rules(const Json& report, bool traces_opened, RuleFindings& findings) {
  check_traces(report, traces_opened, findings);
  if (!is_measured(report)) {
    findings.violate("4.C", "results/basis", "results.basis is not \"measured\", as level C needs",
                     "measure on a card");
  }
  if (const auto reason = why_withheld(report)) {
    findings.violate(
        "4.C", "withheld",
        fmt::format("its session did not trust it ({}), but level C needs a run with no such doubt",
                    excerpt(*reason, 200)),
        "remove the cause, and measure again");
  }
  if (reported_engine(report) != kTransformers) {
    findings.violate("4.C", "engine/name",
                     fmt::format("engine.name is {}, but level C takes only transformers",
                                 excerpt(reported_engine(report))),
                     "submit it as an exploratory result");
  }
  check_environment(report, findings);
}

std::vector<std::string> main_pool_obstacles(const Json& report) {
  std::vector<std::string> obstacles;
  const Json& context = find(report, "workload/context_length");
  if (context != kMainPoolContext) {
    obstacles.push_back(
        fmt::format("a prompt of {} tokens; this one is {} (`measure --preset submission`)",
                    kMainPoolContext, shown(context)));
  }
  if (reported_engine(report) != kTransformers) obstacles.emplace_back("the transformers engine");
  if (find(report, "workload/batch_size") != 1) obstacles.emplace_back("batch size 1");
  if (has_synthetic_weights(report)) obstacles.emplace_back("real weights, not synthetic ones");
  if (report.contains("recut")) obstacles.emplace_back("the original report, not a re-cut");
  return obstacles;
}

// What the upstream project would make of a report. The tests hold this to the verdicts that its
// validator, release schema-1.3-r6, gave.

namespace {

/// `place` is an item of power_trace.files, or lies in one.
bool reference_checks_trace(const Json& report, const Violation& violation) {
  const std::vector<std::string> steps = split(violation.place, '/');
  if (steps.size() != 3 || steps[1] != "files") return false;
  const Json& item = find(report, "power_trace/files").at(std::stoul(steps[2]));
  const std::string& clause = violation.clause;
  if (clause == "4.7.5" && !is_inner_path(string_or_empty(item, "file"))) return true;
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
    findings.note(
        fmt::format("it falls outside the main pool of the EcoCompute dataset, which requires {}",
                    fmt::join(obstacles, "; ")));
  }
}

}  // namespace ecocompute
