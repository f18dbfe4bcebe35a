// Says what a wait is for, once it has lasted long enough that silence would look like a hang.
#pragma once

#include <string>

#include "core/text.hpp"
#include "io/env.hpp"

namespace ecocompute {

class WaitNotice {
 public:
  /// `awaited` follows "Waiting for".
  WaitNotice(const Env& env, std::string awaited, double limit_s, double quiet_s = 3)
      : env_(env), awaited_(std::move(awaited)), limit_s_(limit_s), next_s_(quiet_s) {}

  double seconds() const { return watch_.seconds(); }
  bool timed_out() const { return seconds() > limit_s_; }

  /// Call it while waiting, as often as is convenient.
  void remind() {
    constexpr double between_reminders_s = 30;
    if (seconds() < next_s_) return;
    next_s_ = seconds() + between_reminders_s;
    env_.note("Waiting for " + awaited_ + " (" + format_duration(seconds()) + " of at most " +
              format_duration(limit_s_) + ").");
  }

 private:
  Env env_;
  std::string awaited_;
  double limit_s_;
  double next_s_;
  Stopwatch watch_{env_.clock()};
};

}  // namespace ecocompute
