// Reads a sensor for the length of one run, as a repeating task of the clock.
//
//   |-- load --|-- warm-up --|======== window ========|-- quality --|
//    . . . . . . . . . . . . ^ . . . . . . . . . . . .^. . . . . . .
//                       open_window()           close_window()
//
// Each edge gets a reading stamped with the edge's own time, so the integral covers the window
// exactly, and the schedule starts anew from it. Several windows may follow one another.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>

#include "io/clock.hpp"
#include "sensor/poll_schedule.hpp"
#include "sensor/recording.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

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
