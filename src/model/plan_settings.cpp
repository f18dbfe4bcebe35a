#include "model/plan_settings.hpp"

#include <limits>
#include <type_traits>

#include "catalog/engine.hpp"
#include "catalog/fits.hpp"
#include "model/wall.hpp"

namespace ecocompute {
namespace {

constexpr int kMostTokens = 10'000'000;
constexpr double kWeekS = 7 * 24 * 3600;
constexpr NumberRange kThreads{1, 4096};
constexpr NumberRange kRates{
    1e-3, kMostRequestsPerS,
    "The client cannot send more requests a second than that. Lower --rate, or use --concurrency "
    "to find the most that a server can take."};
constexpr NumberRange kConcurrencies{
    1, kMostRequestsAtOnce,
    "The client cannot keep more connections open than that. Lower --concurrency."};
constexpr NumberRange kDurations{
    0.5, kWeekS, "A measurement may last a week at most. Lower --duration, which is in seconds."};
constexpr NumberRange kRepeatCounts{1, kMostRepeats,
                                    "A session cannot hold more repeats than that. Give fewer: a "
                                    "few dozen are enough for a narrow confidence interval."};
constexpr NumberRange kTokenCounts{1, kMostTokens, "Give a length that fits the model's context."};
constexpr NumberRange kIterationCounts{
    1, 1e6, "Lower --iterations: a run needs to last only some tens of seconds."};

std::vector<std::string> measurable_engine_names() {
  std::vector<std::string> names;
  for (const Engine& engine : known_engines()) {
    if (engine.measurable) names.push_back(engine.name);
  }
  return names;
}

/// Without a `request`, the rows that fill its own fields have none.
SettingTable plan_table(Plan& plan, PlanRequest* request) {
  const auto requested = [&](auto field) {
    return request != nullptr ? SettingField(&(request->*field)) : SettingField();
  };
  const auto row = [](SettingEffect effect, Setting setting) {
    setting.effect = effect;
    return setting;
  };
  using enum SettingEffect;
  // clang-format off
  return {
      row(preparation, {"model", "MODEL", "The model to measure: a Hugging Face id, a folder, a GGUF file, an Ollama tag, or synthetic:SHAPE for random weights (default: a small model, or the one that the server has)", {}, &plan.model}),
      row(preparation, {"params-b", "N", "The model's size in billions of parameters (default: as the engine counts them)", {}, &plan.params_b, {1e-6, 1e5}}),
      row(preparation, {"precision", "P,...", "The formats to compare with the baseline (default Q4_0; NF4 in transformers, Q4_K_M in Ollama)", {}, requested(&PlanRequest::precisions)}),
      row(preparation, {"baseline", "P", "The format that the others are compared with (default FP16)", {}, requested(&PlanRequest::baseline)}),
      row(preparation, {"arm", "[LABEL:]P[=VALUE]", "Add an arm, which is one configuration to compare: a format P with a label of its own, or with its own model, server URL or command as VALUE", {}, requested(&PlanRequest::arms)}),
      row(preparation, {"arm-option", "LABEL:KEY=VALUE", "Give one arm a setting of its own. KEY is engine, worker_cmd, python, stack, threads, kv_cache or flash_attention", {}, requested(&PlanRequest::arm_options)}),
      row(preparation, {"engine", "NAME", "The software that runs the model (default: the one that the formats belong to). Servers such as vllm and lmstudio count as openai", measurable_engine_names(), &plan.engine, {}, {}, preparation, engine_to_measure_with}),
      row(preparation, {"worker-cmd", "CMD", "The shell command that starts a program of your own to run the model, for --engine worker", {}, &plan.worker_cmd}),
      row(preparation, {"arm-start", "LABEL=CMD", "A shell command that starts this arm's server. It is started before each of the arm's runs, and stopped afterwards", {}, requested(&PlanRequest::arm_starts)}),
      row(preparation, {"arm-model", "LABEL=NAME", "The name that this arm's server knows the model by (default: the server is asked)", {}, requested(&PlanRequest::arm_models)}),
      row(preparation, {"allow-remote", "", "Accept a server at another machine's address, although only this machine's energy is measured", {}, &plan.allow_remote}),
      row(preparation, {"python", "PATH", "Your own Python for the transformers engine (default: one is installed on first use)", {}, &plan.python}),
      row(preparation, {"stack", "STACK_ID", "Install the versions of torch, transformers and bitsandbytes that a published measurement used", {}, &plan.stack}),
      row(preparation, {"preset", "NAME", "Prepare a submission to the EcoCompute dataset: use its library versions and a 2048-token prompt, and say which level of its protocol the reports can reach", {"submission"}, &plan.preset}),
      row(workload, {"threads", "N", "The number of CPU threads for the engine (default: the engine chooses)", {}, &plan.threads, kThreads}),
      row(workload, {"tokens", "N", "How many tokens to generate for each prompt (default {})", {}, &plan.tokens, kTokenCounts}),
      row(workload, {"iterations", "N", "How many generations are measured in each run (default {})", {}, &plan.iterations, kIterationCounts}),
      row(workload, {"warmup", "N", "The least number of generations that warm the model up before each run is measured (default {})", {}, &plan.warmup, {0, 1e5}}),
      row(workload, {"batch-size", "N", "How many sequences are generated at once (default {})", {}, &plan.batch_size, {1, 65536}}),
      row(workload, {"lengths", "N,...", "Generate each of these numbers of tokens, and take the energy of a token from the differences. This leaves out fixed costs, such as loading the model", {}, &plan.lengths, kTokenCounts}),
      row(workload, {"context-length", "N", "How many tokens the KV cache holds for each sequence (default {}, or more if the prompt and the output need it)", {}, &plan.context_length, {1, 2 * kMostTokens}}),
      row(workload, {"prompt-tokens", "N", "The length of the prompt, in tokens (default {})", {}, &plan.prompt_tokens, kTokenCounts}),
      row(workload, {"prompt-lengths", "N,...", "Also run prompts of each of these lengths, to measure the energy of reading one prompt token", {}, &plan.prompt_lengths, kTokenCounts}),
      row(choice, {"prompts", "FILE", "Answer the prompts in this JSON lines, CSV or text file, and compare the energy per answer. --tokens is then the longest answer (default 1024)", {}, &plan.prompts}),
      row(preparation, {"rate", "PER_S,...", "Measure a server under load, with requests that arrive at each of these rates a second", {}, &plan.rates, kRates}),
      row(preparation, {"concurrency", "N,...", "Measure a server under load, with each of these numbers of requests in flight", {}, &plan.concurrencies, kConcurrencies}),
      row(choice, {"workload", "FILE", "Measure a server under load, with the requests in this Azure, BurstGPT, Mooncake or ShareGPT file", {}, &plan.workload}),
      row(workload, {"duration", "SECONDS", "How long each rate or concurrency is measured in each run (default {}; 8 on a CPU)", {}, &plan.duration, kDurations}),
      row(workload, {"arrivals", "KIND", "How requests are spaced in time: poisson (random, the default), constant, gamma:K (burstier for a K below 1), or trace for the times in --workload", {}, &plan.arrivals}),
      row(workload, {"max-ttft-ms", "N", "Under load, your limit on the time to first token, in milliseconds (default: none)", {}, &plan.max_ttft_ms, {1e-3, 1e9}}),
      row(workload, {"max-tpot-ms", "N", "Under load, your limit on the time per output token, in milliseconds (default: none)", {}, &plan.max_tpot_ms, {1e-3, 1e9}}),
      row(workload, {"percentile", "P", "The percentage of requests that must meet your latency limits (default {})", {}, &plan.percentile, {1, 100}}),
      row(workload, {"slots", "N", "How many requests llama-server handles at once, when ecocompute starts it (default: as many as the load needs)", {}, &plan.slots, {1, 256}}),
      row(workload, {"quick", "", "Measure briefly, with 2 generations of 64 tokens in each run. This is the default on a CPU", {}, requested(&PlanRequest::quick)}),
      row(workload, {"repeats", "N", "How many times each format is measured. More repeats narrow the confidence interval (default {})", {}, &plan.repeats, kRepeatCounts}),
      row(workload, {"until-ci", "POINTS", "Keep repeating until the 95% confidence interval is within this many percentage points on each side", {}, &plan.until_ci, {1e-6, 1e4}}),
      row(workload, {"max-repeats", "N", "The most repeats that --until-ci may run (default {})", {}, &plan.max_repeats, kRepeatCounts}),
      row(workload, {"seed", "N", "The random seed that decides the order of the runs (default: a new one, which is saved)", {}, &plan.seed, {0, std::numeric_limits<std::uint32_t>::max()}}),
      row(preparation, {"no-quality", "", "Do not measure quality (perplexity and KL divergence)", {}, &plan.quality, {}, {"quality"}}),
      row(choice, {"quality-text", "FILE", "Measure perplexity and KL divergence on this text (default: a built-in one)", {}, &plan.quality_text}),
      row(workload, {"max-perplexity-increase", "PERCENT", "Rule out a format that raises perplexity by more than this (default 15, or no limit if you give only --max-kl-divergence)", {}, &plan.max_perplexity_increase, {0, 1e6}}),
      row(workload, {"max-kl-divergence", "N", "Rule out a format whose KL divergence from the baseline is higher than this (default 0.15, or no limit if you give only --max-perplexity-increase)", {}, &plan.max_kl_divergence, {0, 1e3}}),
      row(choice, {"sensor", "KIND", "Where power readings come from (default auto: the card or the CPU that the engine runs on)", {"auto", "nvml", "nvml-counter", "rapl", "amdgpu", "command", "none"}, &plan.sensor}),
      row(workload, {"sensor-cmd", "CMD", "Read power from this shell command, such as one that asks a wall plug. It must print watts, one number a line", {}, &plan.sensor_cmd}),
      row(workload, {"host-watts", "W", "The watts that the rest of the computer draws. The recommendation then counts that energy too (default: it is left out)", {}, &plan.host_watts, {0, kMostHostWatts}}),
      row(choice, {"device", "INDEX|UUID,...", "The cards to run on and to measure (default: the first visible one)", {}, &plan.devices, {}, {"devices"}}),
      row(workload, {"sample-rate", "HZ", "How many times a second power is read (default {})", {}, &plan.sample_rate, {kProtocolMinimumRateHz, 500}}),
      row(workload, {"thermal", "MODE", "When measuring starts: right after the warm-up (cold, the default), or once the card's temperature has stopped rising (steady)", {"cold", "steady"}, &plan.thermal}),
      row(workload, {"cooldown", "SECONDS", "The longest wait before each run for the card to cool down to idle; 0 skips it (default {})", {}, &plan.cooldown, {0, kWeekS}}),
      row(patience, {"timeout", "SECONDS", "The longest wait for one reply from the engine or the server (default {})", {}, &plan.timeout, {0.01, kWeekS}}),
  };
  // clang-format on
}

}  // namespace

SettingTable plan_settings(PlanRequest& request) { return plan_table(request.plan, &request); }

SettingTable plan_fields(Plan& plan) { return plan_table(plan, nullptr); }

const SettingTable& described_plan_settings() {
  static const SettingTable table = describe_settings(plan_settings);
  return table;
}

PlanRequest read_plan_request(const SettingTexts& texts) {
  PlanRequest request;
  const SettingTable table = plan_settings(request);
  apply_settings(table, texts);
  for (const Setting& setting : table) {
    if (texts.contains(setting.name)) request.chosen.insert(setting.name);
  }
  return request;
}

Plan with_chosen_settings(Plan plan, const PlanRequest& request) {
  Plan chosen = request.plan;
  const SettingTable from = plan_fields(chosen);
  const SettingTable to = plan_fields(plan);
  for (std::size_t row = 0; row < to.size(); ++row) {
    const auto copy = [&]<typename Field>(Field field) {
      if constexpr (std::is_pointer_v<Field>) *field = *std::get<Field>(from[row].field);
    };
    if (request.chose(to[row].name)) std::visit(copy, to[row].field);
  }
  return plan;
}

const SettingTable& arm_option_keys() {
  static const SettingTable keys{
      {.name = "engine", .choices = measurable_engine_names(), .respell = engine_to_measure_with},
      {.name = "worker_cmd"},
      {.name = "python"},
      {.name = "stack"},
      {.name = "threads", .range = kThreads},
      {.name = "kv_cache", .choices = {"f16", "q8_0", "q4_0"}, .respell = cache_type_spelling},
      {.name = "flash_attention", .choices = {"on", "off"}}};
  return keys;
}

Plan plan_for_arm(Plan plan, const Arm& arm) {
  if (arm.options.empty()) return plan;
  // What the arm's own choice supersedes, or its engine has no use for.
  const Engine engine = arm_engine(plan, arm);
  if (engine != kUsersWorker) plan.worker_cmd.reset();
  if (engine != kTransformers || arm.option("python") || arm.option("stack")) {
    plan.python = plan.stack = std::nullopt;
  }
  const SettingTable table = plan_fields(plan);
  for (const auto& [key, value] : arm.options) {
    if (const Setting* setting = find_setting(table, key)) apply_texts(*setting, {value});
  }
  return plan;
}

bool share_engine(const Plan& plan, const Arm& one, const Arm& other) {
  if (one.options == other.options) return true;
  const Plan first = plan_for_arm(plan, one);
  const Plan second = plan_for_arm(plan, other);
  return first.engine == second.engine && first.worker_cmd == second.worker_cmd &&
         first.python == second.python && first.stack == second.stack;
}

}  // namespace ecocompute
