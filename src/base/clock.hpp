// Time, behind an interface, so that a test can make minutes pass at once. Code gets its clock from
// its Env.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace ecocompute {

using Seconds = std::chrono::duration<double>;
using TimeOfDay = std::chrono::sys_time<std::chrono::microseconds>;

/// A step that a clock calls again and again, beside the work of whoever started it. Destroying the
/// task ends that, and waits for a call that is under way.
class RepeatingTask {
 public:
  /// Returns the time, as Clock::now() gives it, at which it is next due; infinity means never.
  /// It must not throw.
  using Step = std::function<double()>;

  virtual ~RepeatingTask() = default;

  /// Makes the step due at once. It may run inside this call, so hold no lock that it takes.
  virtual void wake() = 0;
};

class Clock {
 public:
  virtual ~Clock() = default;

  /// Seconds from an arbitrary start. They never go backwards.
  virtual double now() const = 0;
  virtual TimeOfDay time_of_day() const = 0;
  /// Nothing interrupts this, so use Env::pause() for all but the shortest waits.
  virtual void sleep(double seconds) = 0;
  /// Calls `step` at the time `first_s`, and from then on whenever it asks to be called.
  virtual std::unique_ptr<RepeatingTask> repeat(double first_s, RepeatingTask::Step step) = 0;
};

/// The real time. Each repeating task has a thread of its own, so that nothing else delays it.
class SystemClock final : public Clock {
 public:
  double now() const override;
  TimeOfDay time_of_day() const override;
  void sleep(double seconds) override;
  std::unique_ptr<RepeatingTask> repeat(double first_s, RepeatingTask::Step step) override;
};

/// Counts the seconds since it was made or restarted. The clock must outlive it.
class Stopwatch {
 public:
  explicit Stopwatch(const Clock& clock) : clock_(&clock), start_s_(clock.now()) {}

  double seconds() const { return clock_->now() - start_s_; }
  void restart() { start_s_ = clock_->now(); }

 private:
  const Clock* clock_;
  double start_s_;
};

}  // namespace ecocompute
