#include "measure/plan_limits.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/intervals.hpp"
#include "base/setting_error.hpp"
#include "catalog/engine.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {
namespace {

constexpr double kSecondsInADay = 86400;
constexpr double kLongestSessionDays = 7;
/// Speeds that flatter any real model, so that only a plan that is hopeless is refused: the tokens
/// a second that one sequence generates, that a whole batch generates, and that are read of
/// prompts.
constexpr double kHopefulSequenceSpeed = 1e3;
constexpr double kHopefulBatchSpeed = 1e5;
constexpr double kHopefulPromptSpeed = 1e6;
/// An answer ends when the model chooses to, so a short one is assumed.
constexpr int kHopefulAnswerTokens = 16;
/// Each request is a line of a requests.csv, so these would fill about 10 GB.
constexpr double kMostRequestsInASession = 1e8;
/// The client writes every prompt and reads every token, on one thread.
constexpr double kMostClientTokensPerS = 1e7;
constexpr double kMostTokensInFlight = 1e8;
/// Traces, logs, pipes and the sensor need files of their own.
constexpr rlim_t kFilesBesideSockets = 64;

/// With --until-ci, only the first repeats are certain to run.
double certain_runs_of_each_kind(const Plan& plan) {
  return static_cast<double>(plan.arms.size()) * (plan.until_ci ? kPilotRepeats : plan.repeats);
}

/// The most requests that are sure to be open at once, or 0 where no server is asked.
int planned_connections(const Plan& plan) {
  if (!plan.concurrencies.empty()) return plan.concurrencies.back();
  const bool asks_a_server = std::ranges::any_of(
      plan.arms, [&](const Arm& arm) { return arm_engine(plan, arm).is_server(); });
  return asks_a_server ? plan.batch_size : 0;
}

void require_servable_sizes(const Plan& plan) {
  if (planned_connections(plan) > kMostRequestsAtOnce) {
    throw setting_error(
        {"--batch-size {} needs more connections to the server than the limit of {}",
         plan.batch_size, kMostRequestsAtOnce},
        "Lower --batch-size.");
  }
  // A file gives the lengths of these requests.
  if (plan.workload || plan.prompts) return;
  const int prompt =
      std::max(plan.prompt_tokens, plan.prompt_lengths.empty() ? 0 : plan.prompt_lengths.back());
  const double request_tokens = prompt + std::ranges::max(plan.output_lengths());
  if (!plan.rates.empty() && plan.rates.back() * request_tokens > kMostClientTokensPerS) {
    throw setting_error(
        {"--rate {} with requests of {:.0f} tokens is more than the client can send and read, "
         "which is {:.0f} million tokens a second",
         plan.rates.back(), request_tokens, kMostClientTokensPerS / 1e6},
        "Lower --rate, --prompt-tokens or --tokens.");
  }
  const bool is_closed_loop = !plan.concurrencies.empty();
  const int at_once = is_closed_loop ? plan.concurrencies.back() : plan.batch_size;
  if (at_once * request_tokens <= kMostTokensInFlight) return;
  const char* flag = is_closed_loop ? "concurrency" : "batch-size";
  throw setting_error(
      {"--{} {} with requests of {:.0f} tokens is over the limit of {:.0f} million tokens at once",
       flag, at_once, request_tokens, kMostTokensInFlight / 1e6},
      {"Lower --{}, --prompt-tokens or --tokens.", flag});
}

void require_load_to_end(const Plan& plan) {
  const double seconds_at_a_level =
      certain_runs_of_each_kind(plan) * (plan.ramp_s() + plan.duration);
  const double days =
      seconds_at_a_level * static_cast<double>(plan.runs_per_arm()) / kSecondsInADay;
  // A replayed trace may end long before its duration does.
  if (plan.replays_trace()) return;
  if (days > kLongestSessionDays) {
    throw setting_error(
        {"this measurement would take {:.0f} days, and the limit is {:.0f}", std::ceil(days),
         kLongestSessionDays},
        "Lower --duration or --repeats, or measure fewer formats or loads at once.");
  }
  const double requests = seconds_at_a_level * std::reduce(plan.rates.begin(), plan.rates.end());
  if (requests <= kMostRequestsInASession) return;
  throw setting_error(
      {"this measurement would send {:.0f} million requests, and the limit is {:.0f} million",
       std::ceil(requests / 1e6), kMostRequestsInASession / 1e6},
      "Lower --rate, --duration or --repeats.");
}

double hopeful_generation_s(const Plan& plan, int prompt_tokens, int tokens) {
  const double batch = plan.batch_size;
  return (batch * prompt_tokens / kHopefulPromptSpeed) +
         (tokens * std::max(1 / kHopefulSequenceSpeed, batch / kHopefulBatchSpeed));
}

void require_generations_to_end(const Plan& plan, std::size_t prompts) {
  double generation_s = 0;
  for (const int length : plan.output_lengths()) {
    generation_s += plan.prompts
                        ? hopeful_generation_s(plan, 0, std::min(length, kHopefulAnswerTokens))
                        : hopeful_generation_s(plan, plan.prompt_tokens, length);
  }
  for (const int prompt : plan.other_prompt_lengths())
    generation_s += hopeful_generation_s(plan, prompt, std::ranges::min(plan.output_lengths()));
  const double generations = plan.warmup + (plan.iterations * static_cast<double>(prompts));
  const double days = certain_runs_of_each_kind(plan) * generations * generation_s / kSecondsInADay;
  if (days <= kLongestSessionDays) return;
  throw setting_error(
      {"this measurement would take {:.0f} days even with a very fast model, and the limit is "
       "{:.0f}",
       std::ceil(days), kLongestSessionDays},
      plan.prompts ? Message("Lower --iterations, --warmup or --repeats, or use fewer prompts.")
                   : Message("Lower --{}, --iterations, --warmup, --batch-size or --repeats.",
                             plan.lengths.empty() ? "tokens" : "lengths"));
}

}  // namespace

void require_feasible(const Plan& plan, std::size_t prompts) {
  require_servable_sizes(plan);
  plan.under_load() ? require_load_to_end(plan) : require_generations_to_end(plan, prompts);
}

void require_enough_sockets(const Plan& plan) {
  const int connections = planned_connections(plan);
  const rlim_t needed = static_cast<rlim_t>(connections) + kFilesBesideSockets;
  rlimit limit{.rlim_cur = RLIM_INFINITY, .rlim_max = RLIM_INFINITY};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  if (connections <= 1 || needed <= limit.rlim_max) return;
  const char* flag = plan.under_load() ? "concurrency" : "batch-size";
  throw setting_error({"--{} {} needs {} open files, and this process may have only {}", flag,
                       connections, needed, limit.rlim_max},
                      {"Lower --{}, or raise the hard limit that `ulimit -Hn` shows.", flag});
}

}  // namespace ecocompute
