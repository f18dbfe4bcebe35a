#include "measure/preflight.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/intervals.hpp"
#include "analysis/session_terms.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "measure/card_locks.hpp"
#include "sensor/choice.hpp"

namespace ecocompute {
namespace {

/// Faster reads can come back as zero or unsupported.
constexpr double kHighestSafeRateHz = 20;

}  // namespace

std::string describe_measurement(const Session& session, double expected_seconds) {
  const Plan& plan = session.plan;
  std::vector<std::string> labels;
  for (const Arm& arm : plan.arms) labels.push_back(arm.label);
  // The guess is too rough for seconds to mean anything beside minutes.
  const std::string duration = expected_seconds < 90 || expected_seconds >= 600
                                   ? format_duration(expected_seconds)
                                   : fmt::format("{:.0f} min", expected_seconds / 60);
  const bool names_card = session.sensor.present() && !session.sensor.is_command();
  return fmt::format(
      "Measuring {} of {}{}. A first guess of the time is {}{}.{}", fmt::join(labels, ", "),
      plan.model, names_card ? " on " + metered_cards_text(session.sensor) : "", duration,
      plan.until_ci ? " or more" : "",
      plan.cooldown > 0 ? " It takes much less if the card cools quickly between runs." : "");
}

std::string describe_schedule(const Session& session) {
  const Plan& plan = session.plan;
  const std::string repeats =
      plan.until_ci ? fmt::format("{} to {} repeats", kPilotRepeats, plan.max_repeats)
                    : fmt::format("{} repeat{}", plan.repeats, plan.repeats == 1 ? "" : "s");
  const std::string work =
      plan.under_load() || plan.prompts
          ? workload_summary(session)
          : fmt::format("{} x {} tokens", plan.iterations, fmt::join(plan.output_lengths(), "/"));
  return fmt::format("Running {} of {}, in {} order, with seed {}.", repeats, work, arm_order(plan),
                     plan.seed);
}

std::string describe_protocol_levels(const Session& session) {
  if (!session.sensor.present())
    return "Without a sensor no energy report is written, so there is nothing to submit.";
  if (session.plan.under_load() || session.plan.prompts) {
    return "The EcoCompute Protocol has a fixed workload of its own, so these reports are marked "
           "+ext and cannot be submitted.";
  }
  std::vector<std::string> sentences;
  for (const Arm& arm : session.plan.arms) {
    const ReachableLevel reach = reachable_level(session, arm);
    sentences.push_back(fmt::format(
        "The reports of {} can reach level {} of the EcoCompute Protocol{}.", arm.label,
        reach.level,
        reach.reasons.empty() ? "" : fmt::format(" ({})", fmt::join(reach.reasons, "; "))));
  }
  if (engine_named(session.plan.engine) == kUsersWorker)
    sentences.emplace_back("To get above level A, the worker must name a full transformers stack.");
  return fmt::to_string(fmt::join(sentences, " "));
}

std::vector<std::string> plan_warnings(const Session& session) {
  const Plan& plan = session.plan;
  std::vector<std::string> warnings;
  if (session.sensor.present() && plan.cooldown == 0) {
    warnings.emplace_back(
        "There is no cooldown (--cooldown 0), so a run may start on a card that is still warm from "
        "the one before, which can change its power.");
  }
  if (session.sensor.kind == "nvml" && plan.sample_rate > kHighestSafeRateHz) {
    warnings.emplace_back(
        "Above 20 Hz some drivers fail to read the power, and the card updates its reading only "
        "about 10 times a second anyway. --sample-rate 16 is just as accurate.");
  }
  if (plan.max_perplexity_increase && (!plan.quality || session.synthetic())) {
    warnings.emplace_back(
        "Perplexity will not be measured, so no format can pass --max-perplexity-increase.");
  }
  if (plan.max_kl_divergence && (!plan.quality || session.synthetic())) {
    warnings.emplace_back(
        "KL divergence will not be measured, so no format can pass --max-kl-divergence.");
  }
  if (plan.host_watts && !session.sensor.present()) {
    warnings.emplace_back(
        "--host-watts has no effect, since there is no energy sensor for the engine.");
  }
  if (plan.host_watts && session.sensor.is_command()) {
    warnings.emplace_back(
        "--host-watts is added to what --sensor-cmd reads. Leave it out if that meter covers the "
        "whole machine already.");
  }
  if (session.synthetic() && plan.prompts) {
    warnings.emplace_back(
        "Random weights give answers that are noise and go on until they reach --tokens, so their "
        "lengths and their accuracy say nothing of a real model.");
  }
  if (session.synthetic()) {
    warnings.emplace_back(
        "The weights are synthetic (random). Speed and energy are those of a real model of this "
        "architecture, but quality cannot be measured, and `advise` will not use the results.");
  }
  return warnings;
}

std::optional<std::string> unused_card_warning(const Plan& plan, const SensorInfo& sensor,
                                               const SensorInfo& card,
                                               const EngineDescription& engine) {
  const SensorInfo& unused = sensor.meters_gpu() ? sensor : card;
  if (!unused.present()) return std::nullopt;
  const std::string& name = unused.devices.at(0).name;
  if (plan.sensor == "rapl") {
    return fmt::format(
        "--sensor rapl measures only the CPU, so {} is hidden from the engine. Leave --sensor out "
        "to measure on the card.",
        name);
  }
  if (!EnginePlace{engine.backend}.on_cpu()) return std::nullopt;
  return std::string(trim(fmt::format("The engine runs on the CPU, so {} is {}. {}", name,
                                      sensor.meters_gpu()   ? "measured but does no work"
                                      : sensor.is_command() ? "not used"
                                                            : "neither used nor measured",
                                      engine.how_to_use_card)));
}

UnmeteredCards cards_to_watch(const Plan& plan, const SensorInfo& sensor, bool on_cpu,
                              const Env& env) {
  const bool may_stray = std::ranges::any_of(
      plan.arms, [&](const Arm& arm) { return !keeps_to_its_cards(arm_engine(plan, arm)); });
  if (sensor.kind == "rapl" ? on_cpu : !(sensor.meters_gpu() && may_stray))
    return UnmeteredCards(env);
  return {sensor, [env](const Device& card) { return is_device_locked(card, env); }, env};
}

}  // namespace ecocompute
