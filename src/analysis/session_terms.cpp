#include "analysis/session_terms.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/arm_differences.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"

namespace ecocompute {
namespace {

std::vector<std::string> level_b_obstacles(const Session& session, const Arm& arm) {
  const Plan& plan = session.plan;
  std::vector<std::string> reasons;
  if (plan.batch_size != 1) reasons.emplace_back("level B needs batch size 1");
  if (plan.tokens != kProtocolTokens || plan.iterations != kProtocolIterations) {
    reasons.push_back(fmt::format("level B needs {} iterations of {} tokens", kProtocolIterations,
                                  kProtocolTokens));
  }
  // A user's worker may be transformers: only its reply to `load` will tell.
  if (const auto engine = arm_engine(plan, arm);
      engine != kTransformers && engine != kUsersWorker) {
    reasons.emplace_back("level B needs the transformers engine with bitsandbytes");
  }
  if (!session.sensor.driver) reasons.emplace_back("level B needs the driver's version");
  return reasons;
}

/// "1, 4 and 16".
template <typename Amount>
std::string amounts_in_words(const std::vector<Amount>& amounts) {
  std::vector<std::string> words;
  for (const Amount amount : amounts) words.push_back(fmt::to_string(amount));
  return joined_with_and(words);
}

}  // namespace

std::string energy_method(const SensorInfo& sensor) {
  if (sensor.kind == "nvml") return "NVML power, polled";
  if (sensor.kind == "nvml-counter") return "NVML energy counter, read at the window's edges";
  if (sensor.kind == "rapl") return "RAPL energy counters of the CPU packages";
  if (sensor.kind == "amdgpu") return "amdgpu hwmon power, polled";
  if (sensor.is_command()) return "the watts that a command prints, each held until the next";
  return "no sensor";
}

std::string metered_cards_text(const SensorInfo& sensor, std::string_view times) {
  const std::size_t count = sensor.devices.size();
  return (count > 1 ? fmt::format("{} {} ", count, times) : "") + device_names(sensor);
}

std::string engine_name(const Session& session) {
  return session.stack ? session.stack->engine : session.plan.engine;
}

std::string engine_names(const Session& session) {
  std::vector<std::string> names;
  for (const Arm& arm : session.plan.arms) {
    const std::string name = engine_name(session, arm.label);
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  return fmt::to_string(fmt::join(names, " and "));
}

std::string workload_summary(const Session& session) {
  const Plan& plan = session.plan;
  if (const auto& prompts = session.prompts) {
    return fmt::format("{}{} prompt{} from {}, answered in up to {} tokens",
                       plan.iterations > 1 ? fmt::format("{} x ", plan.iterations) : "",
                       prompts->count, prompts->count == 1 ? "" : "s", prompts->name, plan.tokens);
  }
  if (!plan.under_load()) {
    std::vector<int> prompts = plan.other_prompt_lengths();
    prompts.insert(prompts.begin(), plan.prompt_tokens);
    return fmt::format("{} x {} tokens, batch {}, {} window, {}-token prompt", plan.iterations,
                       fmt::join(plan.output_lengths(), "/"), plan.batch_size, session.window(),
                       fmt::join(prompts, "/"));
  }
  std::string text =
      plan.rates.empty()
          ? fmt::format("{} requests at once", amounts_in_words(plan.concurrencies))
          : fmt::format("{} requests a second ({})", amounts_in_words(plan.rates), plan.arrivals);
  text += fmt::format(" for {}{:g} s, ", plan.replays_trace() ? "up to " : "", plan.duration);
  text += session.workload
              ? "lengths from " + session.workload->name
              : fmt::format("{} tokens in and {} out", plan.prompt_tokens, plan.tokens);
  for (const auto& [limit, name] :
       {std::pair{plan.max_ttft_ms, "TTFT"}, {plan.max_tpot_ms, "TPOT"}}) {
    if (limit) text += fmt::format(", p{:g} {} within {:g} ms", plan.percentile, name, *limit);
  }
  return text;
}

const char* arm_order(const Plan& plan) {
  const bool whole = !plan.until_ci && plan.repeats % static_cast<int>(plan.arms.size()) == 0;
  return whole ? "counterbalanced" : "randomized";
}

std::vector<std::string> baseline_extensions(const std::string& precision) {
  if (precision == kFp16) return {};
  return {"the baseline is " + precision + ", not FP16"};
}

std::vector<std::string> difference_extensions(const Session& session, const std::string& arm) {
  std::vector<std::string> reasons;
  for (const auto& [key, detail] : differences_from_baseline(session, arm)) {
    if (key != "precision") reasons.push_back("it differs from its baseline in " + key);
  }
  return reasons;
}

std::vector<std::string> energy_extensions(const Session& session, const std::string& precision) {
  std::vector<std::string> reasons = baseline_extensions(session.plan.baseline().precision);
  if (precision != kFp16 && precision != kNf4 && precision != kInt8) {
    reasons.push_back("the schema has no precision " + precision);
  }
  if (session.sensor.kind != "nvml") {
    reasons.push_back("the sensor is " + session.sensor.kind + ", not polled NVML power");
  }
  if (!session.plan.lengths.empty()) reasons.emplace_back("the schema has no differenced window");
  if (session.plan.under_load()) reasons.emplace_back(kUnderLoadExtension);
  if (session.plan.prompts) reasons.emplace_back(kOwnPromptsExtension);
  return reasons;
}

ReachableLevel reachable_level(const Session& session, const Arm& arm) {
  if (!session.sensor.present()) return {0, {"there is no sensor"}};
  if (auto reasons = energy_extensions(session, arm.precision); !reasons.empty()) {
    return {'A', std::move(reasons)};
  }
  if (arm.options != session.plan.baseline().options)
    return {'A', {"it has other options than the baseline"}};
  if (auto reasons = level_b_obstacles(session, arm); !reasons.empty())
    return {'A', std::move(reasons)};
  if (!session.sensor.devices.at(0).power_limit_w) {
    return {'B', {"level C needs the card's power limit"}};
  }
  return {'C', {}};
}

}  // namespace ecocompute
