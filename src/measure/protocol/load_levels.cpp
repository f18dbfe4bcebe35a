#include "measure/protocol/load_levels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <future>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "load/level_driver.hpp"

namespace ecocompute {
namespace {

constexpr int kWarmUpTokens = 16;
constexpr double kWarmUpWindowS = 1;
/// A server may refuse some requests and still be worth measuring.
constexpr int kLoneAttempts = 5;
constexpr double kLeastPatienceS = 10;
constexpr double kServerWatchPeriodS = 0.02;
/// Replies that are shorter than this share of what was asked make it another load.
constexpr double kLeastLengthShare = 0.95;

/// The result of one level of load. An error means that it has no usable figures.
struct DrivenLevel {
  std::optional<LevelOutcome> outcome;
  std::optional<std::string> error;
};

/// Warns where the figures are true of this server, but may not be what the user meant to measure.
void note_surprises(const Plan& plan, const LevelOutcome& outcome, const std::string& arm,
                    const TrialHooks& hooks) {
  if (outcome.in_turns) {
    hooks.on_doubt({"in turns " + arm,
                    "The server of " + arm + " served its requests one at a time",
                    "If it should batch them, raise OLLAMA_NUM_PARALLEL, or its own setting for "
                    "parallel requests."});
  }
  if (100 * outcome.untimed_share > std::max(5.0, 100 - plan.percentile)) {
    hooks.on_doubt(
        {"lots " + arm,
         fmt::format("{:.0f}% of the replies of {} arrived whole or in a few large pieces, so "
                     "their time per token is unknown, and counts as missing any limit on it",
                     100 * outcome.untimed_share, arm),
         "Turn off the buffering of any gateway."});
  }
  const int read = outcome.prompt_tokens.value_or(plan.prompt_tokens);
  if (!plan.workload && prompt_is_off(read, plan.prompt_tokens)) {
    hooks.on_doubt(
        {"prompt of " + arm, fmt::format("{} read prompts of {} tokens where {} were asked for, "
                                         "which a chat template or the tokenizer can cause.",
                                         arm, read, plan.prompt_tokens)});
  }
}

/// A server with a replica on each card sends a lone request to the first of them.
void ask_side_by_side(Runner& server, const Plan& plan, const Env& env) {
  constexpr int requests = 8;
  ServerEndpoint endpoint = *server.endpoint();
  std::mutex one_at_a_time;
  endpoint.watch = [] {};
  endpoint.request = [&, request = endpoint.request](std::string prompt, int tokens) {
    const std::scoped_lock lock(one_at_a_time);
    return request(std::move(prompt), tokens);
  };
  const Peer peer(endpoint.url, env);
  const WorkloadRow row{.prompt_tokens = std::min(plan.prompt_tokens, 32),
                        .tokens = std::min(plan.tokens, kWarmUpTokens)};
  std::array<std::future<std::optional<CompletionFault>>, requests> replies;
  for (auto& reply : replies) {
    reply = std::async(std::launch::async,
                       [&] { return send_lone_request({endpoint, peer}, row, plan.timeout, env); });
  }
  for (auto& reply : replies) reply.get();
}

class Levels {
 public:
  Levels(const TrialSetup& setup, Run& run, const TrialHooks& hooks,
         const std::vector<WorkloadRow>& rows, const fs::path& folder, Deployment& deployment)
      : setup_(setup),
        plan_(setup.plan),
        run_(run),
        hooks_(hooks),
        rows_(rows),
        folder_(folder),
        deployment_(deployment),
        endpoint_(deployment.runner().endpoint()),
        peer_(endpoint_->url, setup.env) {}

  std::vector<DrivenLevel> drive() {
    for (const std::string& warning : endpoint_->warnings) hooks_.on_doubt({warning, warning});
    warm_up();
    std::vector<DrivenLevel> driven;
    try {
      for (const LoadLevel& level : plan_.load_levels()) {
        const LevelOutcome outcome = drive_level(level);
        driven.push_back({outcome, why_unusable(outcome)});
        await_idle(outcome.tokens_cancelled);
      }
    } catch (const Error& error) {
      if (error.code() != ExitCode::measurement_failed || driven.empty()) throw;
      setup_.env.throw_if_stopped();
      driven.resize(plan_.load_levels().size(), {.error = error.describe()});
    }
    return driven;
  }

 private:
  /// Returns why the last attempt failed, if all did.
  std::optional<CompletionFault> ask(int tokens) const {
    const WorkloadRow request{.prompt_tokens = std::min(plan_.prompt_tokens, 32), .tokens = tokens};
    // One request may hang at a server that answers the next, so the first gets less time.
    double patience_s = std::min(plan_.timeout, std::max(kLeastPatienceS, plan_.duration));
    std::optional<CompletionFault> fault;
    for (int attempt = 0; attempt < kLoneAttempts; ++attempt) {
      const Stopwatch watch(setup_.env.clock());
      fault = send_lone_request({*endpoint_, peer_}, request,
                                std::exchange(patience_s, plan_.timeout), setup_.env);
      if (!fault) break;
      if (watch.seconds() < plan_.timeout) continue;
      throw measurement_failed(
          fmt::format("the server at {} did not answer a single request within {:g} s",
                      peer_.authority, plan_.timeout),
          "See its log, or raise --timeout.");
    }
    return fault;
  }

  void warm_once() {
    hooks_.on_status("warming up");
    ++run_.thermal.warmup_runs;
    if (const auto fault = ask(std::min(plan_.tokens, kWarmUpTokens))) {
      endpoint_->watch();
      throw measurement_failed(
          fmt::format("the server at {} failed {} requests in a row: {}{}", peer_.authority,
                      kLoneAttempts, fault->cause, deployment_.runner().log_tail()),
          fault->kind == CompletionFault::Kind::refused
              ? "Check the URL, --arm-model and OPENAI_API_KEY."
              : "See its log, and that of any gateway.");
    }
  }

  void warm_for(double seconds) {
    for (const Stopwatch watch(setup_.env.clock()); watch.seconds() < seconds;) warm_once();
  }

  void warm_up() {
    setup_.sensor.load_begins();
    for (int count = 0; count < std::max(1, plan_.warmup); ++count) warm_once();
    if (setup_.sensor.info().meters_gpu() || setup_.sensor.info().is_command()) {
      warm_for(deployment_.lag_s());
      while (!setup_.sensor.has_caught_up()) warm_once();
      deployment_.measure(kWarmUpWindow, [&] { warm_for(kWarmUpWindowS); });
    }
    deployment_.mark("warmup_end_s");
  }

  LevelOutcome drive_level(const LoadLevel& level) {
    const RequestSource source(plan_, rows_, level, run_.repeat);
    const LevelTimes& times = source.times();
    Run named = run_;
    named.level = level;
    LevelDriver driver(plan_, {*endpoint_, peer_}, level, source,
                       pending_requests_path(folder_, named), deployment_.now());
    const auto look = [&](const char* phase) {
      hooks_.on_status(fmt::format("{}, {}", level_text(level), phase));
      setup_.env.throw_if_stopped();
      endpoint_->watch();
    };
    const auto wait_until = [&](double t_s, const char* phase) {
      while (driver.seconds() < t_s) {
        look(phase);
        setup_.env.pause(std::clamp(t_s - driver.seconds(), 0.0, kServerWatchPeriodS));
      }
    };
    wait_until(times.opens_s, "ramping up");
    deployment_.measure(level_slug(level), [&] {
      driver.enter(LevelDriver::LevelPhase::window);
      wait_until(times.closes_s, "measuring");
      driver.enter(LevelDriver::LevelPhase::after);
    });
    while (true) {
      if (auto outcome = driver.outcome_within(kServerWatchPeriodS)) return std::move(*outcome);
      look("draining");
    }
  }

  static std::optional<std::string> why_unusable(const LevelOutcome& outcome) {
    const Traffic& traffic = outcome.traffic;
    if (outcome.mostly_short) {
      return fmt::format("most of its replies were short ({}). The server must support ignore_eos",
                         *outcome.mostly_short);
    }
    if (outcome.length_share < kLeastLengthShare) {
      return fmt::format(
          "its replies stopped after {:.3g} of {:.3g} tokens on average. It cannot be made to "
          "ignore the end-of-sequence token, so lower --tokens",
          traffic.mean_output_tokens, traffic.mean_output_tokens / outcome.length_share);
    }
    if (traffic.requests == 0 || traffic.failed + traffic.too_long < traffic.requests)
      return std::nullopt;
    if (traffic.failed == 0) {
      return fmt::format(
          "none of its {} requests fits the context. Raise --context-length, or the server's limit",
          traffic.requests);
    }
    return fmt::format("none of its {} requests succeeded: {}", traffic.requests,
                       traffic.failures.begin()->first);
  }

  /// A server may go on with what was cancelled, and has no common way to say when it is done. But
  /// it takes requests in order and steps them together, so one more that is as long ends last.
  void await_idle(int tokens_cancelled) const {
    if (tokens_cancelled == 0) return;
    hooks_.on_status("waiting until the server is idle");
    const Stopwatch watch(setup_.env.clock());
    // It may be refusing because its queue is full. A reply of the wrong length is still a reply.
    for (; const auto fault = ask(tokens_cancelled); setup_.env.pause(0.5)) {
      using enum CompletionFault::Kind;
      if (fault->kind == too_few || fault->kind == overcounted) return;
      endpoint_->watch();
      if (watch.seconds() < std::min(plan_.timeout, 4 * plan_.duration)) continue;
      throw measurement_failed("the server did not recover from the previous load: " + fault->cause,
                               "See its log, or leave out the highest load.");
    }
  }

  const TrialSetup& setup_;
  const Plan& plan_;
  Run& run_;
  const TrialHooks& hooks_;
  const std::vector<WorkloadRow>& rows_;
  const fs::path& folder_;
  Deployment& deployment_;
  std::shared_ptr<ServerEndpoint> endpoint_;
  Peer peer_;
};

}  // namespace

fs::path pending_requests_path(const fs::path& folder, const Run& run) {
  return folder / fmt::format("{}-{}-{}.csv", run.arm, run.repeat, level_slug(run.level.value()));
}

std::vector<WindowOfRun> run_levels(const TrialSetup& setup, const Arm& arm,
                                    const PreparedArm& prepared, Run& run, const TrialHooks& hooks,
                                    const std::vector<WorkloadRow>& rows, const fs::path& folder) {
  std::vector<DrivenLevel> driven;
  const Workload levels{.drive =
                            [&](Deployment& deployment) {
                              driven = Levels(setup, run, hooks, rows, folder, deployment).drive();
                            },
                        .exercise =
                            [&](Deployment& deployment) {
                              ask_side_by_side(deployment.runner(), setup.plan, setup.env);
                            }};
  std::vector<WindowOfRun> windows = run_workload(setup, arm, prepared, run, hooks, levels);
  const auto window_named = [&](const std::string& name) {
    return std::ranges::find(windows, name, &WindowOfRun::name);
  };
  const auto warm_up = window_named(kWarmUpWindow);
  std::vector<WindowOfRun> runs;
  for (const LoadLevel& level : setup.plan.load_levels()) {
    auto& [outcome, error] = driven.at(runs.size());
    Run& own =
        runs.emplace_back(error ? WindowOfRun{.run = run} : *window_named(level_slug(level))).run;
    own.level = level;
    own.error = error;
    if (error) continue;
    own.figures->tokens = outcome->tokens;
    own.prompt_tokens = outcome->prompt_tokens;
    own.traffic = std::move(outcome->traffic);
    if (outcome->drafted_tokens > 0) own.drafted_tokens = outcome->drafted_tokens;
    note_surprises(setup.plan, *outcome, own.arm, hooks);
    if (!own.doubt && outcome->counted_chunks)
      own.doubt = "no request of " + own.arm +
                  " ended, so its tokens could not be counted; raise --duration";
    if (!own.doubt && warm_up != windows.end()) own.doubt = warm_up->run.doubt;
  }
  return runs;
}

}  // namespace ecocompute
