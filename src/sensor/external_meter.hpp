// An external meter that a shell command reads: a wall plug, a server's power supply, or a board's
// own rails.
//
// A meter may print often and yet refresh seldom, or average over a minute. An idle machine cannot
// show that, since its reading may not change at all. The step from idle to load does, so
// MeterResponse follows the reading through that step. It does no waiting itself.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "model/trace.hpp"
#include "sensor/refresh.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

class MeterResponse {
 public:
  /// The load begins at `start_s`, while the meter reads `watts`.
  MeterResponse(double start_s, std::optional<double> watts);

  void saw(double t_s, double watts);

  /// Whether the reading has stopped moving. `known_refresh_s` is absent for a session's first
  /// load, which is watched for longer.
  bool has_settled(double now_s, std::optional<double> known_refresh_s) const;
  /// The usual time between changes, or else the wait for the only one; 0 if there was none.
  double refresh_s() const;
  /// How long the reading took to climb; 0 if it rose at once, or not at all.
  double rise_s() const;

  /// How long after the load's start the reading had arrived, with a margin. Noise can hide a
  /// later load's step, so each is given this long at least.
  double arrival_s() const;

 private:
  /// When the reading had made this share of its rise.
  double reached_at_s(double share) const;

  double start_s_;
  /// The range of the readings so far. Only a reading well outside it is a move, and not noise.
  std::optional<double> lowest_w_, highest_w_;
  std::optional<double> moved_at_s_;
  /// The reading at the start, and each move.
  std::vector<PowerSample> moves_;
  double longest_wait_s_ = 0;
  ChangeTimes changes_;
};

// The sensor that reads a shell command's output.

/// Runs `command`, again whenever it exits, for as long as the sensor lives. Each line is one
/// reading in watts, which stands until the next is due. Waits for the first readings, and throws
/// measurement_failed if none comes within `patience_s`. `card` is named in the sensor's scope.
std::unique_ptr<Sensor> open_command_sensor(const std::string& command, const SensorInfo& card,
                                            double patience_s, const Env& env);

}  // namespace ecocompute
