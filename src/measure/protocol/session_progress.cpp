#include "measure/protocol/session_progress.hpp"

#include <algorithm>

namespace ecocompute {

SessionProgress::SessionProgress(const Forecast& forecast, const Env& next)
    : forecast_(forecast),
      next_(next),
      since_run_began_(next.clock()),
      since_status_(next.clock()) {}

void SessionProgress::expect(const std::optional<Slot>& slot) {
  left_at_start_s_ = forecast_.seconds_left();
  run_s_ = slot ? forecast_.slot_seconds(*slot) : 0;
  since_run_began_.restart();
}

void SessionProgress::revise(const Slot& slot) {
  left_at_start_s_ = forecast_.seconds_left();
  run_s_ = forecast_.slot_seconds(slot);
}

void SessionProgress::note(const std::string& line) {
  next_.note(line);
  status({});
}

void SessionProgress::status(const Status& status) {
  // A run that is overdue is taken to need this share of its time again.
  constexpr double kOverdueShare = 0.2;
  if (!status.activity.empty()) activity_ = status.activity;
  const double spent_s = since_run_began_.seconds();
  const double after_run_s = std::max(0.0, left_at_start_s_ - run_s_);
  const double left_s =
      std::max(1.0, after_run_s + std::max(run_s_ - spent_s, kOverdueShare * spent_s));
  const double passed_s = since_status_.seconds();
  since_status_.restart();
  share_ += (1 - share_) * passed_s / (passed_s + left_s);
  next_.status(Status{activity_, share_, left_s});
}

}  // namespace ecocompute
