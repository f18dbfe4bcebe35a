#include "measure/planning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "analysis/intervals.hpp"
#include "analysis/load_results.hpp"
#include "analysis/results.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/setting_error.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "formats/redaction.hpp"
#include "load/request_source.hpp"
#include "measure/arms.hpp"
#include "measure/plan_limits.hpp"
#include "measure/prompt_planning.hpp"
#include "model/plan_settings.hpp"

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
  // The user's prompts are fitted once their file is read.
  if (plan.prompts) return;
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
            {"--until-ci needs at least {} repeats, and --max-repeats allows fewer", kPilotRepeats},
            "Raise --max-repeats, or use --repeats.");
  const auto runs = plan.arms.size() * plan.runs_per_arm() *
                    static_cast<std::size_t>(plan.until_ci ? plan.max_repeats : plan.repeats);
  refuse_if(runs > kMostRuns,
            {"a session can hold at most {} runs, and this one would have {}", kMostRuns, runs},
            "Lower --repeats, or measure fewer formats or lengths at once.");
  const auto any_engine = [&](const Engine& engine) {
    return std::ranges::any_of(plan.arms,
                               [&](const Arm& arm) { return arm_engine(plan, arm) == engine; });
  };
  refuse_if(plan.worker_cmd && !any_engine(kUsersWorker), "--worker-cmd is for --engine worker",
            "Leave one of them out.");
  refuse_if((plan.python || plan.stack) && !any_engine(kTransformers),
            "--python and --stack are for the transformers engine",
            "Add --engine transformers, or a format such as NF4.");
  refuse_if(plan.python && plan.stack, "--python and --stack both choose the Python environment",
            "Leave one of them out.");
  refuse_if(plan.sensor == "command" && !plan.sensor_cmd, "--sensor command needs a --sensor-cmd",
            "Give a shell command that prints watts, one number a line.");
  refuse_if(plan.sensor_cmd && plan.sensor != "command", "--sensor-cmd is for --sensor command",
            "Leave one of them out.");
  refuse_if(plan.sensor_cmd && !plan.devices.empty(),
            "--device chooses the cards whose sensors are read, but --sensor-cmd reads a meter of "
            "your own",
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
  settle_prompts(plan, request, !earlier);
  settle_load(plan, request);
  if (!earlier && arm_engine(plan, plan.baseline()) == kCommand) take_slopes(plan, request);
  if (request.quick) shorten(plan, request);
  fit_context(plan, request);
  check_combinations(plan);
  if (!earlier) require_feasible(plan);
  return plan_without_secrets(std::move(plan));
}

void fit_defaults(Plan& plan, const PlanRequest& request, bool on_cpu, bool has_sensor) {
  if (on_cpu && !plan.preset && !plan.prompts) shorten(plan, request);
  fit_load_defaults(plan, request, on_cpu || request.quick);
  if (!has_sensor && !request.chose("cooldown")) plan.cooldown = 0;
}

namespace {

constexpr double kBriefDurationS = 8;
constexpr int kBriefRepeats = 2;
/// The most rows of a workload that are read. A level that needs more takes them again.
constexpr double kMostRows = 100'000;
/// The fewest rows to read, so that most sessions read the same rows of a file and are stored under
/// one condition.
constexpr double kLeastRows = 5'000;
/// The longest context for a server that we start, unless --context-length says more. Each slot
/// takes memory for this many tokens.
constexpr int kLongestOwnContext = 16384;

template <typename T>
void sort_distinct(std::vector<T>& values, const char* flag) {
  std::ranges::sort(values);
  if (const auto twice = std::ranges::adjacent_find(values); twice != values.end())
    throw setting_error({"--{} has {} twice", flag, *twice}, "Give each value once.");
}

void settle_prompt_lengths(Plan& plan, const PlanRequest& request) {
  sort_distinct(plan.prompt_lengths, "prompt-lengths");
  if (plan.prompt_lengths.empty()) return;
  if (plan.prompt_lengths.size() == 1) {
    throw setting_error("--prompt-lengths needs two or more lengths",
                        "For example: --prompt-lengths 128,1024,4096");
  }
  if (arm_engine(plan, plan.baseline()) == kCommand) {
    throw setting_error("--prompt-lengths cannot set the prompt of a command",
                        "Use an engine that loads the model, or a server.");
  }
  if (request.chose("prompt-lengths") && !request.chose("prompt-tokens") && !plan.preset)
    plan.prompt_tokens = plan.prompt_lengths.front();
}

void refuse_beside_load(const Plan& plan) {
  const auto refuse = [](bool given, const char* flag, const char* remedy) {
    if (given)
      throw setting_error({"--{} is for a fixed batch, and cannot be used under load", flag},
                          remedy);
  };
  const char* apart =
      "Leave it out, or measure it separately without --rate, --concurrency and --workload.";
  refuse(plan.batch_size != 1, "batch-size",
         "To keep that many requests in flight, use --concurrency.");
  refuse(!plan.lengths.empty(), "lengths", apart);
  refuse(!plan.prompt_lengths.empty(), "prompt-lengths", apart);
  refuse(plan.preset.has_value(), "preset", apart);
  refuse(plan.thermal == "steady", "thermal steady",
         "Raise --duration instead, which also gives the card longer to warm up.");
  for (const Arm& arm : plan.arms) {
    const Engine engine = arm_engine(plan, arm);
    if (engine.serves_requests()) continue;
    throw setting_error(
        {"the {} engine is not a server, so it cannot be measured under load", engine.name},
        "Use llama.cpp's formats, such as Q4_0, or give the URL of a server for each format: --arm "
        "PRECISION=URL.");
  }
}

void settle_arrivals(Plan& plan, const PlanRequest& request) {
  plan.arrivals = lower(trim(plan.arrivals));
  shape_of_arrivals(plan.arrivals);
  const bool has_levels = !plan.load_levels().empty();
  if (!has_levels && !request.chose("arrivals")) plan.arrivals = "trace";
  if (plan.replays_trace() && (request.chose("rate") || request.chose("concurrency"))) {
    throw setting_error("--arrivals trace takes the workload's own times",
                        "Give --workload, and neither --rate nor --concurrency.");
  }
  if (!plan.replays_trace() && plan.rates.empty() && request.chose("arrivals"))
    throw setting_error("--arrivals needs --rate",
                        "With --concurrency, each request is sent when another ends, so there are "
                        "no arrival times to choose.");
}

void take_own_rate(Plan& plan, const WorkloadFile& file, const Env& env) {
  const LevelTimes times = level_times(plan, file.rows);
  const auto count =
      std::ranges::count_if(file.rows, [&](const auto& row) { return times.holds(row.t_s); });
  if (times.window_s() < 0.4) {
    throw invalid_input(
        fmt::format("the requests of {} span only {:g} s", file.facts.name, file.rows.back().t_s),
        "Give --rate, so that only their lengths are taken from the file.");
  }
  if (count == 0) {
    throw invalid_input(
        fmt::format(
            "{} has no request from {:g} to {:g} s, which is the stretch that would be measured",
            file.facts.name, times.opens_s, times.closes_s),
        "Raise --duration, or give --rate.");
  }
  const double rate = static_cast<double>(count) / times.window_s();
  if (rate > kMostRequestsPerS) {
    throw unreadable_input(
        fmt::format("{} has {:.0f} requests a second, and the client can send only {}",
                    file.facts.name, rate, kMostRequestsPerS),
        "Check the unit of its times, or give --rate to use only the requests' lengths.");
  }
  plan.rates = {rounded(rate, std::max(0, 2 - static_cast<int>(std::floor(std::log10(rate)))))};
  Plan replayed = plan;
  replayed.arrivals = "constant";
  replayed.duration = times.window_s();
  require_feasible(replayed);
  if (times.window_s() >= plan.duration - 1e-6) return;
  env.warn(fmt::format("{} ends after {:.1f} s, so only {:.1f} s are measured, and not {:g}.",
                       file.facts.name, times.closes_s, times.window_s(), plan.duration));
}

void fit_context_to(Plan& plan, const WorkloadFile& file) {
  int longest = 0;
  for (const WorkloadRow& row : file.rows) {
    // The length of a text is only a guess.
    longest = std::max(longest, (row.prompt_tokens * (row.text.empty() ? 1 : 2)) + row.tokens);
  }
  const bool own_server = std::ranges::any_of(
      plan.arms, [&](const Arm& arm) { return arm_engine(plan, arm).loads_models(); });
  if (own_server) longest = std::min(longest, kLongestOwnContext);
  plan.context_length = std::max(plan.context_length, longest);
}

}  // namespace

void settle_load(Plan& plan, const PlanRequest& request) {
  settle_prompt_lengths(plan, request);
  if (!plan.under_load()) {
    for (const char* flag :
         {"duration", "arrivals", "max-ttft-ms", "max-tpot-ms", "percentile", "slots"}) {
      if (!request.chose(flag)) continue;
      throw setting_error({"--{} is for measuring under load", flag},
                          "Add --rate, --concurrency or --workload.");
    }
    return;
  }
  if (!plan.rates.empty() && !plan.concurrencies.empty())
    throw setting_error("--rate and --concurrency both set the load", "Leave one of them out.");
  sort_distinct(plan.rates, "rate");
  sort_distinct(plan.concurrencies, "concurrency");
  refuse_beside_load(plan);
  settle_arrivals(plan, request);
  if (plan.slots && !engine_named(plan.engine).loads_models())
    throw setting_error("--slots is only for a llama-server that ecocompute starts",
                        "Set it in your own server.");
  if (request.chose("duration") && request.chose("rate") && plan.rates[0] * plan.duration < 1) {
    throw setting_error({"at --rate {}, no request may arrive within --duration {:g}",
                         plan.rates[0], plan.duration},
                        {"Raise --duration to {:g} or more.", std::ceil(1 / plan.rates[0])});
  }
}

void fit_load_defaults(Plan& plan, const PlanRequest& request, bool brief) {
  if (!plan.under_load()) return;
  if (brief && !request.chose("repeats")) plan.repeats = kBriefRepeats;
  if (request.chose("duration")) return;
  if (brief) plan.duration = kBriefDurationS;
  if (!plan.rates.empty()) plan.duration = std::max(plan.duration, std::ceil(2 / plan.rates[0]));
}

WorkloadFile read_plan_workload(const Plan& plan) {
  const double seconds = plan.ramp_s() + plan.duration;
  const int repeats = plan.until_ci ? plan.max_repeats : plan.repeats;
  const double count =
      std::max(kLeastRows, plan.rates.empty() ? 0 : ((plan.rates.back() * seconds) + 2) * repeats);
  return read_workload(*plan.workload,
                       {.count = static_cast<std::size_t>(std::min(count, kMostRows)),
                        .seconds = plan.replays_trace() ? std::optional(seconds) : std::nullopt,
                        .usual_tokens = plan.tokens});
}

std::optional<WorkloadFile> take_workload(Session& session, const PlanRequest& request,
                                          const Env& env) {
  Plan& plan = session.plan;
  if (plan.under_load() && request.chose("iterations"))
    env.warn(
        "--iterations has no effect under load, where --duration sets how long a run is measured.");
  if (!plan.workload) return std::nullopt;
  WorkloadFile file = read_plan_workload(plan);
  if (session.workload) {
    if (session.workload->sha256 == file.facts.sha256) return file;
    throw CannotResume(
        "the requests of " + *plan.workload + " have changed",
        "Restore the file as it was, or start a new measurement with another --out.");
  }
  session.workload = file.facts;
  if (plan.replays_trace()) take_own_rate(plan, file, env);
  if (!request.chose("context-length")) fit_context_to(plan, file);
  const auto takes_tokens = [&](const WorkloadRow& row) { return row.tokens == plan.tokens; };
  if (request.chose("prompt-tokens") ||
      (request.chose("tokens") && std::ranges::none_of(file.rows, takes_tokens)))
    env.warn("The workload gives the lengths, so --tokens and --prompt-tokens have no effect.");
  if (file.skipped > 0) {
    env.warn(
        fmt::format("{} of the first {} rows of {} are left out: they have {}.", file.skipped,
                    file.skipped + file.rows.size(), file.facts.name,
                    !file.rows.front().text.empty()
                        ? "no message from the user and reply to it of at least 4 tokens each"
                        : "no prompt or no output, which usually means that the request failed"));
  }
  return file;
}

void warn_of_load_problems(const Session& session, const Env& env) {
  std::vector<double> lengths;
  for (const Measurement* baseline : session.results_for_arm(0)) {
    if (const auto& length = baseline->serving->mean_output_tokens) lengths.push_back(*length);
  }
  if (!lengths.empty() && std::ranges::max(lengths) > 1.2 * std::ranges::min(lengths)) {
    env.warn(
        fmt::format("The requests averaged from {:.0f} to {:.0f} tokens at the different loads, so "
                    "those results differ in more than load. Raise --duration, so that each uses "
                    "more of the workload.",
                    std::ranges::min(lengths), std::ranges::max(lengths)));
  }
  for (const LoadLevel& level : session.plan.load_levels()) {
    const Session one_level = at_level(session, level);
    for (const Arm& arm : session.plan.arms) {
      for (const Doubt& doubt : doubts_about_load(one_level, arm.label))
        env.warn(fmt::format("With {}, {}", level_text(level), doubt.warning()));
    }
  }
}

}  // namespace ecocompute
