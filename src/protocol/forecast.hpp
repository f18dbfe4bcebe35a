// How long the rest of a session will take: a guess at first, then what its runs have shown.
#pragma once

#include <optional>
#include <vector>

#include "core/session.hpp"
#include "protocol/schedule.hpp"

namespace ecocompute {

class Forecast {
 public:
  /// `session` must outlive this.
  Forecast(const Session& session, bool on_cpu);

  void saw_generation(const Slot& slot, double seconds);
  /// `seconds` is all that a run took, its cooldown included.
  void saw_run(const Slot& slot, double seconds);

  double seconds_for(const Slot& slot) const;
  /// For every run that the session wants and does not have.
  double seconds_left() const;

 private:
  double generating_seconds(const Slot& slot) const;

  const Session& session_;
  std::vector<double> seconds_per_token_;
  std::vector<bool> seen_;
  /// Of a run, beside generating.
  double overhead_s_;
  int runs_seen_ = 0;
};

}  // namespace ecocompute
