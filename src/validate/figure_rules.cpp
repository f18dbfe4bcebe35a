#include <fmt/format.h>

#include <cmath>

#include "core/text.hpp"
#include "validate/energy_rules.hpp"
#include "validate/rounding.hpp"

namespace ecocompute {
namespace {

/// Mean watts are a plain mean of samples, and the time is the loop's and not the sampler's, so
/// their product only comes near the integral. Published reports agree within 1%.
constexpr double kPowerTimesTimeShare = 0.1;

/// The extra tokens that each sequence may have, as a server may run past its limit to finish a
/// multi-byte character.
constexpr double kMostExtraTokens = 4;

constexpr const char* kRecompute = "work it out again from the measurement, and write a new report";

std::optional<double> positive(const Json& report, std::string_view place) {
  const auto value = find_number(report, place);
  return value > 0 ? value : std::nullopt;
}

void contradict(const Json& report, RuleFindings& findings, const char* clause, const char* place,
                const std::string& evidence) {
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
    if (find_number(report, place) && !positive(report, place)) {
      contradict(report, findings, "4.1.3", place, "a card at work gives more than zero");
    }
  }
}

void check_tokens(const Json& report, RuleFindings& findings) {
  const auto tokens = positive(report, "results/tokens_generated");
  const auto length = find_number(report, "measurement/tokens_per_run");
  const auto iterations = find_number(report, "measurement/iterations");
  const auto batch = find_number(report, "workload/batch_size");
  if (!tokens || !length || !iterations || !batch) return;
  // Requests straddle the edges of such a window, which only the extended schema has.
  if (find(report, "measurement/window") == "load") return;
  const double extra = *tokens - (*length * *iterations * *batch);
  const bool owned_up = extra == positive(report, "measurement/extra_tokens");
  if (extra == 0 || (owned_up && extra <= kMostExtraTokens * *iterations * *batch)) return;
  contradict(report, findings, "4.1.8", "results/tokens_generated",
             fmt::format("{} iterations of {} tokens at batch {} make {}", *iterations, *length,
                         *batch, *length * *iterations * *batch));
}

void check_energy_per_token(const Json& report, RuleFindings& findings) {
  const auto each = positive(report, "results/energy_per_token_mj");
  const auto total = positive(report, "results/total_energy_joules");
  const auto tokens = tokens_of(report);
  if (each && !total && is_measured(report)) {
    findings.note("without results.total_energy_joules, the energy per token cannot be recomputed");
  }
  if (!each || !total || !tokens) return;
  if (overlap(before_rounding(*each, 3), scaled(before_rounding(*total, 3), 1e3 / *tokens))) return;
  contradict(report, findings, "4.1.8", "results/energy_per_token_mj",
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
  const auto own = positive(report, rule.own);
  const auto baseline = positive(report, rule.baseline);
  const auto delta = find_number(report, rule.delta);
  if (!own || !baseline || !delta) return;
  const Interval ratio =
      quotient(before_rounding(*own, rule.decimals), before_rounding(*baseline, rule.decimals));
  if (overlap(before_rounding(*delta, rule.delta_decimals),
              {percent_change(ratio.low), percent_change(ratio.high)})) {
    return;
  }
  contradict(report, findings, rule.clause, rule.delta,
             fmt::format("{} against {} is {:.{}f}", *own, *baseline,
                         percent_change(*own / *baseline), rule.delta_decimals));
}

void check_power_times_time(const Json& report, RuleFindings& findings) {
  const auto each = positive(report, "results/energy_per_token_mj");
  const auto watts = positive(report, "results/avg_power_watts");
  const auto speed = positive(report, "results/throughput_tokens_per_s");
  const auto tokens = tokens_of(report);
  // Any other window holds more than the loop that the speed is taken from.
  const auto window = find_string(report, "measurement/window");
  if (!each || !watts || !speed || !tokens || window == "whole-process" || window == "custom")
    return;
  const double edges_s = 2 / positive(report, "measurement/sample_rate_hz").value_or(10);
  const Interval joules_each = quotient(before_rounding(*watts, 1), before_rounding(*speed, 1));
  if (overlap(scaled(before_rounding(*each, 3), 1e-3),
              widened(joules_each, kPowerTimesTimeShare, edges_s * *watts / *tokens))) {
    return;
  }
  contradict(report, findings, "4.1.3", "results/energy_per_token_mj",
             fmt::format("avg_power_watts {} at throughput_tokens_per_s {} is about {:.0f}", *watts,
                         *speed, 1e3 * *watts / *speed));
}

void check_perplexity(const Json& report, RuleFindings& findings) {
  const auto value = find_number(report, "quality/value");
  const auto loss = find_number(report, "quality/mean_nll");
  if (value && *value < 1) {
    contradict(report, findings, kFormatClause, "quality/value", "no perplexity is below 1");
  } else if (value && loss) {
    const Interval losses = before_rounding(*loss, 6);
    if (!overlap(before_rounding(*value, 4), {std::exp(losses.low), std::exp(losses.high)})) {
      contradict(report, findings, kFormatClause, "quality/value",
                 fmt::format("a mean_nll of {} gives {:.4f}", *loss, std::exp(*loss)));
    }
  }
  check_delta(
      report, findings,
      {kFormatClause, "quality/value", "quality/fp16_value", 4, "quality/delta_vs_fp16_pct", 3});
}

void note_power_above_limit(const Json& report, RuleFindings& findings) {
  const auto watts = positive(report, "results/avg_power_watts");
  const auto limit = positive(report, "environment/power_limit_w");
  const double cards = positive(report, "system_under_test/accelerator_count").value_or(1);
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

}  // namespace ecocompute
