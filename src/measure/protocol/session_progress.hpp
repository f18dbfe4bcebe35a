// How far a session has come, for the progress bar.
#pragma once

#include <optional>
#include <string>

#include "base/clock.hpp"
#include "base/env.hpp"
#include "measure/protocol/schedule.hpp"

namespace ecocompute {

/// Passes every line on, and gives every status the share and the time left of the whole session.
/// The share never falls, even if the forecast grows: the bar then only moves more slowly.
class SessionProgress : public Log {
 public:
  /// `forecast` must outlive this.
  SessionProgress(const Forecast& forecast, const Env& next);
  SessionProgress(const SessionProgress&) = delete;
  SessionProgress& operator=(const SessionProgress&) = delete;
  ~SessionProgress() override { next_.clear_status(); }

  /// A resumed session begins with a share above 0.
  void begin(double share_done) { share_ = share_done; }
  /// Asks the forecast afresh, when the run of `slot` begins or, with none, when a run has ended.
  /// A status needs no more than arithmetic, since it is also reported inside a window.
  void expect(const std::optional<Slot>& slot);
  /// Asks the forecast afresh in the middle of a run.
  void revise(const Slot& slot);
  /// What the forecast last said.
  double forecast_seconds() const { return left_at_start_s_; }

  void note(const std::string& line) override;
  void step(const std::string& line) override { next_.step(line); }
  void status(const Status& status) override;
  void warn(const std::string& line) override { next_.warn(line); }

 private:
  const Forecast& forecast_;
  Env next_;
  std::string activity_ = "Measuring";
  double share_ = 0;
  double left_at_start_s_ = 0;
  double run_s_ = 0;
  Stopwatch since_run_began_;
  Stopwatch since_status_;
};

}  // namespace ecocompute
