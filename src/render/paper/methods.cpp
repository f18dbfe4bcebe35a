#include "render/paper/methods.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "render/numbers.hpp"
#include "render/page/session_blocks.hpp"
#include "report/session_terms.hpp"
#include "stats/decision.hpp"
#include "stats/differences.hpp"
#include "stats/session_conditions.hpp"
#include "stats/summary.hpp"

namespace ecocompute {
namespace {

std::string with_details(const std::string& subject, const std::vector<std::string>& details) {
  return details.empty() ? subject : fmt::format("{} ({})", subject, fmt::join(details, ", "));
}

std::string subject_sentence(const Session& session, const record::Conditions& conditions) {
  std::vector<std::string> model;
  if (conditions.params_b) model.push_back(format_parameters(*conditions.params_b) + " parameters");
  if (session.synthetic()) model.emplace_back("synthetic weights");
  std::vector<std::string> card;
  if (const auto& limit = conditions.power_limit_w)
    card.push_back(fmt::format("{:.0f} W limit", *limit));
  if (session.sensor.driver) card.push_back("driver " + *session.sensor.driver);
  const Stack stack = session.stack.value_or(Stack{.engine = session.plan.engine});
  std::vector<std::string> software;
  if (stack.backend) software.push_back(*stack.backend + " backend");
  if (stack.torch_cuda) software.push_back("CUDA " + *stack.torch_cuda);
  for (const auto& [package, version] : stack.packages) {
    if (package != stack.engine) software.push_back(package + " " + version);
  }
  const std::string meter =
      session.sensor.present() ? " on " + with_details(page::meter_of(session), card) : "";
  return fmt::format(
      "We measured {}{} under {}, using ecocompute {}, an independent implementation of the "
      "EcoCompute protocol (doi:10.5281/zenodo.22958675).",
      with_details(session.plan.model, model), meter,
      with_details(session.stack ? stack.engine + " " + stack.engine_version : stack.engine,
                   software),
      session.tool_version);
}

/// The opening sentence describes only the baseline, so this adds one for each arm that differs
/// from it in more than precision.
std::string other_arms_sentences(const Session& session) {
  std::string text;
  for (std::size_t arm = 1; arm < session.plan.arms.size(); ++arm) {
    if (differs_only_in_precision(session, arm)) continue;
    const std::string& label = session.plan.arms[arm].label;
    const auto& stack = session.facts_of(label).stack;
    text += fmt::format(
        " {}{} differed from {} in {}.", label,
        stack ? fmt::format(", under {} {},", stack->engine, stack->engine_version) : "",
        session.plan.baseline().label, differences_text(session, label));
  }
  return text;
}

std::string workload_sentence(const Session& session, const record::Conditions& conditions) {
  const Plan& plan = session.plan;
  if (plan.under_load()) {
    return fmt::format(
        "Within a repeat, all arms served the same requests ({}); windows leave out ramp-up and "
        "drain, and time to first token runs from the scheduled arrival.",
        workload_summary(session));
  }
  return fmt::format(
      "Each run generated {}{} × {} tokens at batch size {} from a {}-token prompt, {}{}.",
      session.sensor.is_command() ? "at least " : "", plan.iterations,
      fmt::join(plan.output_lengths(), " or "), plan.batch_size,
      conditions.prompt_tokens.value_or(plan.prompt_tokens),
      plan.thermal == "steady" ? "after warming the card towards a steady temperature"
                               : "after a warm-up",
      plan.lengths.empty() ? "" : "; figures are slopes over these lengths");
}

std::string energy_sentence(const Session& session) {
  if (!session.sensor.present()) return "Energy was not measured.";
  std::vector<double> rates_hz;
  for (const Run& run : session.runs) {
    if (run.figures && run.figures->achieved_rate_hz)
      rates_hz.push_back(*run.figures->achieved_rate_hz);
  }
  return fmt::format(
      "Energy ({}{}) covers the {} over the measured window, with no idle power subtracted.",
      energy_method(session.sensor),
      rates_hz.empty() || session.sensor.is_command()
          ? ""
          : fmt::format(" at {:.0f} Hz", median(rates_hz)),
      session.sensor.scope.value_or("metered devices"));
}

std::string statistics_sentence(const Plan& plan) {
  return fmt::format(
      "Arms ran in {} order, {}. Changes are geometric means of the ratios to {} in each of n "
      "repeats, "
      "with 95% Student's t intervals on their logarithms{}.",
      arm_order(plan), plan.cooldown > 0 ? "each after a cooldown" : "with no cooldown",
      plan.baseline().label, plan.until_ci ? ", and n set by Stein's two-stage rule" : "");
}

}  // namespace

std::string methods_of(const Session& session) {
  const record::Conditions conditions = conditions_of(session, session.plan.baseline());
  return fmt::format("{}{} {} {} {}", subject_sentence(session, conditions),
                     other_arms_sentences(session), workload_sentence(session, conditions),
                     energy_sentence(session), statistics_sentence(session.plan));
}

}  // namespace ecocompute
