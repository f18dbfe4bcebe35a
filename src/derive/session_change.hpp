// Two sessions side by side, on absolute figures. See docs/compare.md.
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

/// How much worse an arm may clearly get before `compare` fails.
struct RegressionLimits {
  /// For the cost, and for each figure of quality that has no limit of its own.
  std::optional<double> percent;
  /// In nats, in percent and in points. A figure with its own limit must be in both sessions.
  std::optional<double> kl_divergence;
  std::optional<double> perplexity_percent;
  std::optional<double> accuracy_points;

  bool are_set() const { return percent || kl_divergence || perplexity_percent || accuracy_points; }
};

enum class QualityMetric { kl_divergence, perplexity, accuracy };

const char* name_of(QualityMetric metric);
/// "KL divergence", "perplexity", "accuracy".
const char* in_words(QualityMetric metric);

/// One figure of an arm's quality, in both sessions.
struct QualityChange {
  std::string arm;
  QualityMetric metric = QualityMetric::kl_divergence;
  std::optional<double> before;
  std::optional<double> after;
  /// In the unit of its limit. The interval pairs blocks of the text, or prompts, and is absent
  /// where a session has only the total.
  std::optional<double> change;
  std::optional<Interval> confidence_interval;
  /// Whether it is a `top_k` divergence.
  bool from_top_tokens = false;
  /// Why there is no verdict.
  std::optional<std::string> withheld;
  std::optional<double> limit;
  /// Whether the limit is this figure's own.
  bool must_be_judged = false;

  ChangeVerdict verdict() const;
  bool is_regression() const;
};

/// An arm's cost for each token or answer, at one level of load if the sessions have levels.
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

  /// The verdict on the cost alone.
  ChangeVerdict cost_verdict() const;
  /// The verdict on the cost, except that an arm that stopped meeting its latency limits is always
  /// worse.
  ChangeVerdict verdict() const;
  /// "NF4", "FP8 with 4 requests a second".
  std::string name() const;
};

struct SessionChange {
  /// Whether the costs are in joules. Otherwise they are in seconds.
  bool in_joules = false;
  /// Whether they are for each answer to the user's prompts. Otherwise they are for each token.
  bool per_answer = false;
  /// Whether the arms differ in their format alone.
  bool of_formats = true;
  double drift_percent = kUsualDriftPercent;
  RegressionLimits limits;
  std::vector<Difference> differences;
  std::vector<ArmChange> arms;
  std::vector<QualityChange> quality;
  /// What was left out, and what weakens the figures, as sentences.
  std::vector<std::string> notes;
  /// Whether something that was measured before was not measured after.
  bool lost_arms = false;
  /// The model and the card of each session, in words.
  std::string subject_before;
  std::string subject_after;

  const char* cost_unit() const { return per_answer ? "answer" : "token"; }
  bool is_regression(const ArmChange& arm) const;
  /// Whether everything that the earlier session measured has a verdict.
  bool is_whole() const;
  /// Whether a limit on one figure of quality has an arm that it cannot judge.
  bool lacks_limited_quality() const;
  ExitCode exit_code() const;
};

/// Throws invalid_input if the workloads or what is metered differ, if no arm is in both, or if a
/// figure of quality that has a limit of its own does not compare.
SessionChange compare_sessions(const Session& before, const Session& after,
                               double drift_percent = kUsualDriftPercent,
                               const RegressionLimits& regression = {});

/// The comparison, if both sessions ran the same arms, model and workload on one kind of card.
std::optional<SessionChange> change_within_plan(const Session& before, const Session& after);

Json change_to_json(const SessionChange& change);

}  // namespace ecocompute
