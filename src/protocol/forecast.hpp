// How long the rest of a session will take: a guess at first, then what its runs have shown.
#pragma once

#include <optional>
#include <vector>

#include "core/session.hpp"
#include "protocol/schedule.hpp"

namespace ecocompute {

/// Whether the arm's perplexity is still to be scored. That is done once, in its first good run.
inline bool awaits_scoring(const ArmFacts& facts) {
  return !facts.quality && !facts.quality_missing;
}

class Forecast {
 public:
  /// `session` must outlive this.
  Forecast(const Session& session, bool on_cpu);
  /// `steps` has, for each arm where the card and the model are known, the seconds for one token.
  Forecast(const Session& session, bool on_cpu, const std::vector<std::optional<double>>& steps);

  void saw_generation(const Slot& slot, double seconds);
  void saw_scoring(double seconds);
  /// `seconds` is all that a run took, its cooldown and any scoring included.
  void saw_run(const Slot& slot, double seconds);

  double seconds_for(const Slot& slot) const;
  /// The expected time for all the runs that the session still needs.
  double seconds_left() const;

 private:
  double generating_seconds(const Slot& slot) const;
  double scoring_seconds_left(const ArmFacts& facts) const;

  const Session& session_;
  std::vector<double> seconds_per_token_;
  std::vector<bool> seen_;
  /// The time that a run takes besides generating and scoring, such as cooling down and loading.
  double overhead_s_;
  /// The time that scoring perplexity takes, which each arm needs once.
  double scoring_s_;
  bool scored_in_this_run_ = false;
  int runs_seen_ = 0;
};

}  // namespace ecocompute
