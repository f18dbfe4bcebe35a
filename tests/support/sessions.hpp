// Sessions that are built in memory, for tests of their analysis and of their file.
#pragma once

#include <string>

#include "model/session.hpp"

namespace ecocompute::built {

inline constexpr int kTokensInARequest = 100;

/// A finished session on one card, with an arm for each precision and no runs yet.
inline Session session_with_arms(const std::vector<std::string>& precisions, Plan plan = {}) {
  plan.engine = "worker";
  plan.model = "org/model";
  Session session{.id = "2026-10-01-38957586d54e",
                  .status = SessionStatus::complete,
                  .started_utc = "2026-10-01T10:00:00Z",
                  .finished_utc = "2026-10-01T11:00:00Z",
                  .plan = std::move(plan),
                  .sensor = {.kind = "nvml", .devices = {{"GPU-1", "NVIDIA L40S", "ada"}}}};
  for (const std::string& precision : precisions) {
    session.plan.arms.push_back({precision, precision});
    session.arms.push_back({.arm = precision});
  }
  return session;
}

/// A run of 10,000 tokens. Under load, its 100 requests were all served within any limits.
inline Run& add_run(Session& session, const std::string& arm, int repeat, double seconds,
                    double joules, const LoadLevel& level = {}) {
  Run& run = session.runs.emplace_back(
      Run{.arm = arm,
          .precision = arm,
          .repeat = repeat,
          .length = session.plan.tokens,
          .figures = RunFigures{.tokens = 10'000, .seconds = seconds, .joules = Joules(joules)}});
  if (level.is_fixed_batch()) return run;
  run.level = level;
  run.traffic = {.requests = 100,
                 .met = 100,
                 .mean_output_tokens = kTokensInARequest,
                 .ttft = {3, {40, 50, 60}},
                 .tpot = {3, {9, 10, 11}}};
  return run;
}

}  // namespace ecocompute::built
