#include "study/plan_flags.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "catalog/engine.hpp"
#include "core/setting_error.hpp"
#include "record/settings.hpp"
#include "report/redaction.hpp"
#include "stats/paired.hpp"
#include "study/arms.hpp"
#include "study/load_plan.hpp"

namespace ecocompute {
namespace {

constexpr int kQuickTokens = 64;
constexpr int kQuickIterations = 2;
constexpr int kSubmissionPromptTokens = 2048;

void shorten(Plan& plan, const PlanRequest& request) {
  if (!request.chose("tokens")) plan.tokens = kQuickTokens;
  if (!request.chose("iterations")) plan.iterations = std::min(plan.iterations, kQuickIterations);
}

/// A command loads its model every time: only a slope is free of that.
void take_slopes(Plan& plan, const PlanRequest& request) {
  if (!request.chose("lengths")) plan.lengths = {64, 320, 576};
  if (!request.chose("iterations")) plan.iterations = 1;
  if (!request.chose("warmup")) plan.warmup = 1;
}

void fit_context(Plan& plan, const PlanRequest& request) {
  // A workload's requests that do not fit are counted as they come.
  if (plan.workload) return;
  int needed = plan.prompt_tokens + std::ranges::max(plan.output_lengths());
  for (const int prompt_length : plan.prompt_lengths) {
    needed = std::max(needed, prompt_length + std::ranges::min(plan.output_lengths()));
  }
  if (plan.context_length < needed && request.chose("context-length")) {
    throw setting_error(
        {"--context-length {} cannot hold the prompt and the output", plan.context_length},
        {"Raise it to {}, or lower --prompt-tokens or --tokens.", needed});
  }
  plan.context_length = std::max(plan.context_length, needed);
}

void refuse_if(bool fault, const Message& cause, const Message& remedy) {
  if (fault) throw setting_error(cause, remedy);
}

void check_combinations(const Plan& plan) {
  const std::set<int> distinct(plan.lengths.begin(), plan.lengths.end());
  refuse_if(plan.lengths.size() == 1 || distinct.size() != plan.lengths.size(),
            "--lengths needs two or more different lengths", "For example: --lengths 64,320,576");
  refuse_if(plan.until_ci && plan.max_repeats < kPilotRepeats,
            {"--until-ci starts with {} repeats", kPilotRepeats},
            "Raise --max-repeats, or use --repeats.");
  const auto runs = plan.arms.size() * plan.runs_per_arm() *
                    static_cast<std::size_t>(plan.until_ci ? plan.max_repeats : plan.repeats);
  refuse_if(runs > kMostRuns, {"a session holds {} runs, not {}", kMostRuns, runs},
            "Lower --repeats, or measure fewer arms or lengths at once.");
  const auto any_engine = [&](const Engine& engine) {
    return std::ranges::any_of(plan.arms,
                               [&](const Arm& arm) { return arm_engine(plan, arm) == engine; });
  };
  refuse_if(plan.worker_cmd && !any_engine(kUsersWorker), "--worker-cmd is for --engine worker",
            "Leave one of them out.");
  refuse_if((plan.python || plan.stack) && !any_engine(kTransformers),
            "--python and --stack are for the transformers engine",
            "Add --engine transformers, or a precision such as NF4.");
  refuse_if(plan.python && plan.stack, "--python and --stack both choose the environment",
            "Leave one of them out.");
  refuse_if(plan.sensor == "command" && !plan.sensor_cmd, "--sensor command needs a --sensor-cmd",
            "Give a shell command that prints watts, one number a line.");
  refuse_if(plan.sensor_cmd && plan.sensor != "command", "--sensor-cmd is for --sensor command",
            "Leave one of them out.");
  refuse_if(plan.sensor_cmd && !plan.devices.empty(),
            "--device names the cards to meter, and --sensor-cmd meters no card",
            "Choose the engine's card with CUDA_VISIBLE_DEVICES.");
  refuse_if(!plan.quality && plan.quality_text, "--quality-text contradicts --no-quality",
            "Leave one of them out.");
}

}  // namespace

Plan plan_from(const PlanRequest& request, const Env& env, const std::optional<Plan>& earlier) {
  Plan plan = earlier ? with_chosen_settings(*earlier, request) : request.plan;
  if (!earlier && !request.chose("seed")) plan.seed = std::random_device()() % 1'000'000;
  if (request.chose("preset") && !request.chose("prompt-tokens"))
    plan.prompt_tokens = kSubmissionPromptTokens;
  if (request.chose("sensor-cmd") && plan.sensor == "auto") plan.sensor = "command";
  read_arms(request, plan, env);
  settle_load(plan, request);
  if (!earlier && arm_engine(plan, plan.baseline()) == kCommand) take_slopes(plan, request);
  if (request.quick) shorten(plan, request);
  fit_context(plan, request);
  check_combinations(plan);
  return plan_without_secrets(std::move(plan));
}

void fit_defaults(Plan& plan, const PlanRequest& request, bool on_cpu, bool has_sensor) {
  if (on_cpu && !plan.preset) shorten(plan, request);
  fit_load_defaults(plan, request, on_cpu || request.quick);
  if (!has_sensor && !request.chose("cooldown")) plan.cooldown = 0;
}

}  // namespace ecocompute
