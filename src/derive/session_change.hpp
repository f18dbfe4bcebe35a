// Two sessions side by side, on absolute figures. See docs/pipelines.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/arm_differences.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "model/session.hpp"

namespace ecocompute {

/// How far published sessions of one configuration lie apart, as a standard deviation of each.
inline constexpr double kUsualDriftPercent = 3;

enum class ChangeVerdict { better, worse, uncertain };

const char* name_of(ChangeVerdict verdict);

/// An arm's cost for each token, at one level of load if the sessions have levels.
struct ArmChange {
  std::string arm;
  /// The level of load, which is empty for a fixed batch.
  LoadLevel level;
  std::optional<double> before;
  std::optional<double> after;
  int n_before = 0;
  int n_after = 0;
  std::optional<double> change_percent;
  std::optional<Interval> confidence_interval;
  /// Why there is no verdict, whatever the figures say.
  std::optional<std::string> withheld;
  /// Both sessions are held to the earlier one's latency limits, or else to the later one's. Absent
  /// if neither has any.
  std::optional<bool> met_limits_before;
  std::optional<bool> met_limits_after;
  /// Whether it went from meeting them to missing them, and the miss is not in doubt.
  bool lost_limits = false;

  /// The verdict on the cost per token alone.
  ChangeVerdict cost_verdict() const;
  /// The verdict on the cost, except that an arm that stopped meeting its latency limits is always
  /// worse.
  ChangeVerdict verdict() const;
  /// "NF4", "FP8 with 4 requests a second".
  std::string name() const;
};

struct SessionChange {
  /// Whether the costs are in joules per token. Otherwise they are in seconds per token.
  bool in_joules = false;
  double drift_percent = kUsualDriftPercent;
  std::optional<double> limit_percent;
  std::vector<Difference> differences;
  std::vector<ArmChange> arms;
  /// What was left out, and what weakens the figures, as sentences.
  std::vector<std::string> notes;
  /// Whether something that was measured before was not measured after.
  bool lost_arms = false;

  bool is_regression(const ArmChange& arm) const;
  /// Whether everything that the earlier session measured has a verdict.
  bool is_whole() const;
  ExitCode exit_code() const;
};

/// Throws invalid_input if the workloads or what is metered differ, or if no arm is in both.
SessionChange compare_sessions(const Session& before, const Session& after,
                               double drift_percent = kUsualDriftPercent,
                               std::optional<double> limit_percent = {});

/// The comparison, if both sessions ran the same arms, model and workload on one kind of card.
std::optional<SessionChange> change_within_plan(const Session& before, const Session& after);

Json change_to_json(const SessionChange& change);

}  // namespace ecocompute
