#include "study/plan_flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <random>
#include <set>

#include "core/error.hpp"
#include "stats/paired.hpp"
#include "study/arms.hpp"

namespace ecocompute {
namespace {

constexpr int kQuickTokens = 64;
constexpr int kQuickIterations = 2;
constexpr int kSubmissionPromptTokens = 2048;
constexpr int kMostTokens = 10'000'000;
constexpr double kWeekS = 7 * 24 * 3600;

template <typename Value>
void override_with(Value& target, const std::optional<Value>& given) {
  if (given) target = *given;
}

template <typename Value>
void override_with(std::optional<Value>& target, const std::optional<Value>& given) {
  if (given) target = given;
}

void read_source(const Arguments& arguments, Plan& plan) {
  override_with(plan.model, arguments.text("model"));
  override_with(plan.params_b, arguments.number("params-b", 1e-6, 1e5));
  override_with(plan.worker_cmd, arguments.text("worker-cmd"));
  override_with(plan.python, arguments.text("python"));
  override_with(plan.stack, arguments.text("stack"));
  override_with(plan.preset, arguments.text("preset"));
  override_with(plan.threads, arguments.integer("threads", 1, 4096));
  if (arguments.has("allow-remote")) plan.allow_remote = true;
}

void read_workload(const Arguments& arguments, Plan& plan) {
  if (arguments.has("preset")) plan.prompt_tokens = kSubmissionPromptTokens;
  if (arguments.has("quick")) {
    plan.tokens = kQuickTokens;
    plan.iterations = std::min(plan.iterations, kQuickIterations);
  }
  override_with(plan.tokens, arguments.integer("tokens", 1, kMostTokens));
  override_with(plan.iterations, arguments.integer("iterations", 1, 1'000'000));
  override_with(plan.warmup, arguments.integer("warmup", 0, 100'000));
  override_with(plan.batch_size, arguments.integer("batch-size", 1, 65536));
  override_with(plan.prompt_tokens, arguments.integer("prompt-tokens", 1, kMostTokens));
  if (arguments.has("lengths")) plan.lengths = arguments.integers("lengths", 1, kMostTokens);

  const int needed = plan.prompt_tokens + std::ranges::max(plan.output_lengths());
  plan.context_length = arguments.integer("context-length", 1, 2 * kMostTokens)
                            .value_or(std::max(plan.context_length, needed));
  if (plan.context_length < needed) {
    throw usage_error(fmt::format("--context-length {} cannot hold the prompt and the output",
                                  plan.context_length),
                      fmt::format("Raise it to {}, or lower --prompt-tokens or --tokens.", needed));
  }
}

void read_replication(const Arguments& arguments, Plan& plan) {
  override_with(plan.repeats, arguments.integer("repeats", 1, kMostRepeats));
  override_with(plan.until_ci, arguments.number("until-ci", 1e-6, 1e4));
  override_with(plan.max_repeats, arguments.integer("max-repeats", 1, kMostRepeats));
  if (const auto seed = arguments.number("seed", 0, std::numeric_limits<std::uint32_t>::max())) {
    plan.seed = static_cast<std::uint32_t>(*seed);
    if (plan.seed != *seed) throw usage_error("--seed takes a whole number");
  }
  if (arguments.has("no-quality")) plan.quality = false;
  override_with(plan.quality_text, arguments.text("quality-text"));
  override_with(plan.max_perplexity_increase, arguments.number("max-perplexity-increase", 0, 1e6));
}

void read_meter(const Arguments& arguments, Plan& plan) {
  override_with(plan.sensor, arguments.text("sensor"));
  if (arguments.has("device")) plan.devices = arguments.list("device");
  override_with(plan.sample_rate, arguments.number("sample-rate", kProtocolMinimumRateHz, 500));
  override_with(plan.thermal, arguments.text("thermal"));
  override_with(plan.cooldown, arguments.number("cooldown", 0, kWeekS));
  override_with(plan.timeout, arguments.number("timeout", 0.01, kWeekS));
}

void refuse_if(bool fault, const std::string& cause, const std::string& remedy) {
  if (fault) throw usage_error(cause, remedy);
}

void check_combinations(const Plan& plan) {
  const std::set<int> distinct(plan.lengths.begin(), plan.lengths.end());
  refuse_if(plan.lengths.size() == 1 || distinct.size() != plan.lengths.size(),
            "--lengths needs two or more different lengths", "For example: --lengths 64,320,576");
  refuse_if(plan.until_ci && plan.max_repeats < kPilotRepeats,
            fmt::format("--until-ci starts with {} repeats", kPilotRepeats),
            "Raise --max-repeats, or use --repeats.");
  refuse_if(plan.engine == "worker" && !plan.worker_cmd, "--engine worker needs a command",
            "Give it with --worker-cmd.");
  refuse_if(plan.engine != "worker" && plan.worker_cmd, "--worker-cmd is for --engine worker",
            "Leave one of them out.");
  refuse_if(plan.engine != "transformers" && (plan.python || plan.stack),
            "--python and --stack are for the transformers engine",
            "Add --engine transformers, or a precision such as NF4.");
  refuse_if(plan.python && plan.stack, "--python and --stack both choose the environment",
            "Leave one of them out.");
  refuse_if(!plan.quality && plan.quality_text, "--quality-text contradicts --no-quality",
            "Leave one of them out.");
}

}  // namespace

const std::vector<Flag>& plan_flags() {
  static const std::vector<Flag> flags{
      {"model", "MODEL", "A hub id, a folder, a GGUF file or synthetic:SHAPE"},
      {"params-b", "N", "The model's size in billions, if not as the engine counts it"},
      {"precision", "P,...", "The arms to compare with the baseline (default Q4_0)", {}, true},
      {"baseline", "P", "The arm that the others are compared with (default FP16)"},
      {"arm", "[LABEL:]P=VALUE", "An arm with its own model, URL or command", {}, true},
      {"engine",
       "NAME",
       "Follows from the precisions unless named",
       {"llama.cpp", "transformers", "openai", "command", "worker"}},
      {"worker-cmd", "CMD", "The shell command of your own worker"},
      {"arm-start", "LABEL=CMD", "Runs the arm's server around each of its runs", {}, true},
      {"arm-model", "LABEL=NAME", "The name that the arm's server knows the model by", {}, true},
      {"allow-remote", "", "Accept a server on another host, although the meter is local"},
      {"python", "PATH", "Your own interpreter for the transformers engine"},
      {"stack", "STACK_ID", "Install the versions of a published stack"},
      {"preset",
       "NAME",
       "What the upstream dataset pools: its pins and a 2048-token prompt",
       {"submission"}},
      {"threads", "N", "CPU threads for the engine"},
      {"tokens", "N", "New tokens in one generation (default 256)"},
      {"iterations", "N", "Generations in one window (default 10)"},
      {"warmup", "N", "Generations before the window, at least (default 2)"},
      {"batch-size", "N", "Sequences at once (default 1)"},
      {"lengths", "N,...", "Take the energy per token from the slope over these lengths", {}, true},
      {"context-length", "N", "The context's capacity (default 2048)"},
      {"prompt-tokens", "N", "The prompt's length (default 32)"},
      {"quick", "", "64 tokens, 2 iterations; the default on a CPU"},
      {"repeats", "N", "Runs of each arm (default 4)"},
      {"until-ci", "POINTS", "Repeat until the interval reaches this far to each side"},
      {"max-repeats", "N", "The most that --until-ci may run (default 30)"},
      {"seed", "N", "Decides the order of runs (default: random, and recorded)"},
      {"no-quality", "", "Do not score perplexity"},
      {"quality-text", "FILE", "Score perplexity on your own text"},
      {"max-perplexity-increase", "PERCENT", "Lock the gate for an arm that loses more"},
      {"sensor",
       "KIND",
       "By default, the one that meters where the engine runs",
       {"auto", "nvml", "nvml-counter", "rapl", "amdgpu", "none"}},
      {"device",
       "INDEX|UUID,...",
       "The cards to use and meter (default: the first visible)",
       {},
       true},
      {"sample-rate", "HZ", "Power reads a second (default 16)"},
      {"thermal",
       "MODE",
       "Measure after a set warm-up (cold, the default) or on a plateau",
       {"cold", "steady"}},
      {"cooldown", "SECONDS", "The longest wait for idle before a run; 0 skips it (default 120)"},
      {"timeout", "SECONDS", "The longest wait for one answer of the engine (default 600)"},
  };
  return flags;
}

Plan plan_from(const Arguments& arguments, const std::optional<Plan>& earlier) {
  Plan plan = earlier.value_or(Plan{.seed = std::random_device()() % 1'000'000});
  read_source(arguments, plan);
  read_arms(arguments, plan);
  if (!earlier && plan.engine == "command") {
    // A command loads its model every time: only a slope is free of that.
    plan.lengths = {64, 320, 576};
    plan.iterations = 1;
    plan.warmup = 1;
  }
  read_workload(arguments, plan);
  read_replication(arguments, plan);
  read_meter(arguments, plan);
  check_combinations(plan);
  return plan;
}

void fit_defaults(Plan& plan, const Arguments& arguments, bool on_cpu, bool has_sensor) {
  if (on_cpu && !plan.preset) {
    if (!arguments.has("tokens")) plan.tokens = kQuickTokens;
    if (!arguments.has("iterations")) plan.iterations = std::min(plan.iterations, kQuickIterations);
  }
  if (!has_sensor && !arguments.has("cooldown")) plan.cooldown = 0;
}

}  // namespace ecocompute
