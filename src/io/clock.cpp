#include "io/clock.hpp"

#include <fmt/chrono.h>

#include "io/interrupt.hpp"

namespace ecocompute {
namespace {

class RealClock : public Clock {
 public:
  double now() const override { return watch_.seconds(); }
  void pause(double seconds) override { pause_for(seconds); }
  void throw_if_stopped() const override { throw_if_interrupted(); }

 private:
  Stopwatch watch_;
};

}  // namespace

Clock& real_clock() {
  static RealClock clock;
  return clock;
}

std::string utc_now() {
  const auto now = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  return fmt::format("{:%FT%T}Z", now);
}

}  // namespace ecocompute
