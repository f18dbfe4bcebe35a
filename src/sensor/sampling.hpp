// Reads a sensor throughout one run: when each read is due, what was read, and the sampler that
// does the reading.
//
// Reads at a fixed rate can keep step with both the sensor's refresh and a periodic load, and then
// never show when the reading changes. So PollSchedule makes each read a little early, by a lead
// that wanders at random. It is never late, so the mean rate is at least the one asked for.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <vector>

#include "base/clock.hpp"
#include "sensor/sensor.hpp"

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

// What a sampler read, before anything is made of it.

struct StateReading {
  double t_s = 0;
  std::vector<DeviceState> devices;

  /// The temperature of the hottest device.
  std::optional<double> temperature_c() const {
    std::optional<double> hottest;
    for (const DeviceState& device : devices) hottest = std::max(hottest, device.temperature_c);
    return hottest;
  }
};

struct Edge {
  double t_s = 0;
  /// The energy counter's reading for each device.
  std::vector<std::optional<CounterReading>> counters;
  /// The longest gap between two of the sampler's reads since the previous edge.
  double longest_pause_s = 0;
};

struct Recording {
  /// When power was read, in ascending order; empty for a sensor that is not polled.
  std::vector<double> times;
  /// For each device, a reading or a gap at each of `times`.
  std::vector<std::vector<std::optional<double>>> watts;
  std::vector<StateReading> states;
  /// Each window's start and end.
  std::vector<Edge> edges;
};

// Reads a sensor for the length of one run, as a repeating task of the clock.
//
//   |-- load --|-- warm-up --|======== window ========|-- quality --|
//    . . . . . . . . . . . . ^ . . . . . . . . . . . .^. . . . . . .
//                       open_window()           close_window()
//
// Each edge gets a reading stamped with the edge's own time, so the integral covers the window
// exactly, and the schedule starts anew from it. Several windows may follow one another.

class Sampler {
 public:
  /// Starts at once. Nobody else may read `sensor` while this lives.
  Sampler(Sensor& sensor, double rate_hz, Clock& clock);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  /// Seconds since the sampler was made: the clock of its traces.
  double now() const { return clock_.now() - start_s_; }

  /// Waits only for a counter's reading, which would miss work if it came late. A card left idle
  /// while power is read would lower the means.
  void open_window();
  /// Waits for the reading. Throws what the sensor threw, if it was lost.
  void close_window();

  /// The state readings so far. Throws like close_window().
  std::vector<StateReading> states() const;

  /// Stops, and hands over everything that was read.
  Recording finish();

 private:
  void mark_edge();
  void await_edge();
  /// Takes the readings that are due, and returns the clock's time for the next ones.
  double poll();
  void take_readings(double t_s, bool at_edge);

  Sensor& sensor_;
  Clock& clock_;
  double start_s_;
  PollSchedule schedule_;
  /// This is the clock's own time; all others count from `start_s_`.
  double due_s_;
  double last_read_s_ = 0;
  double next_state_s_ = 0;
  bool awaits_work_ = false;
  double longest_pause_s_ = 0;
  std::size_t edges_marked_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<double> unread_edges_;
  Recording recording_;
  std::exception_ptr failure_;
  /// It comes last, so that it ends before anything that it uses.
  std::unique_ptr<RepeatingTask> task_;
};

}  // namespace ecocompute
