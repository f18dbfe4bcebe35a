// Reads a sensor throughout one run: when each read is due, what was read, and the sampler that
// does the reading.
//
// Reads at a fixed rate can keep step with both the sensor's refresh and a periodic load, and then
// never show when the reading changes. So PollSchedule makes each read a little early, by a lead
// that wanders at random. It is never late, so the mean rate is at least the one asked for.
#pragma once

#include <cstdint>
#include <random>

namespace ecocompute {

class PollSchedule {
 public:
  PollSchedule(double rate_hz, std::uint32_t seed);

  /// The time of the read after the one at `t_s`. At a window's edge the schedule starts anew.
  double next_after(double t_s, bool at_edge);

 private:
  double period_s_;
  /// The most that the lead changes from one read to the next.
  double step_s_;
  double planned_s_ = 0;
  double lead_s_ = 0;
  std::minstd_rand random_;
};

}  // namespace ecocompute
