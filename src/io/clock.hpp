// Elapsed time, and the time of day.
#pragma once

#include <chrono>
#include <string>

namespace ecocompute {

using Seconds = std::chrono::duration<double>;

/// Monotonic; starts when it is made.
class Stopwatch {
 public:
  double seconds() const { return Seconds(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// The time of code that waits, so that a test can make minutes pass at once.
class Clock {
 public:
  virtual ~Clock() = default;

  /// Seconds, from any start.
  virtual double now() const = 0;
  /// Throws like throw_if_stopped().
  virtual void pause(double seconds) = 0;
  /// Throws an Error with ExitCode::interrupted once the work should end.
  virtual void throw_if_stopped() const {}
};

/// Monotonic, and stopped by Ctrl-C.
Clock& real_clock();

/// "2026-10-03T08:15:00.123456Z".
std::string utc_now();

}  // namespace ecocompute
