// Which requests a level has, and when. It depends on the plan and the repeat, never on the arm.
#pragma once

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "load/workload_file.hpp"
#include "model/plan.hpp"

namespace ecocompute {

/// When a level's window opens and closes, and when its drain ends at the latest, in seconds from
/// the level's start. The ramp comes before the window.
struct LevelTimes {
  double opens_s = 0;
  double closes_s = 0;
  double ends_s = 0;

  bool holds(double t_s) const { return t_s >= opens_s && t_s < closes_s; }
  double window_s() const { return closes_s - opens_s; }
};

/// `rows` are the workload's, or none. The window is shortened if a replayed trace ends before the
/// plan's duration does.
LevelTimes level_times(const Plan& plan, const std::vector<WorkloadRow>& rows);

class RequestSource {
 public:
  /// `rows` must outlive this. With none, every request has the plan's lengths.
  RequestSource(const Plan& plan, const std::vector<WorkloadRow>& rows, const LoadLevel& level,
                int repeat);

  const LevelTimes& times() const { return times_; }
  /// When the next request is due, whatever the server does; infinity after the last. In a closed
  /// loop these are only the first of each stream.
  double next_time();
  /// The workload's rows in order, and then again.
  const WorkloadRow& next_request();

 private:
  double next_random_time();

  const std::vector<WorkloadRow>& rows_;
  WorkloadRow usual_;
  LoadLevel level_;
  LevelTimes times_;
  bool replays_;
  std::optional<double> shape_;
  std::size_t timed_ = 0;
  std::size_t taken_ = 0;

  std::mt19937_64 random_;
  std::gamma_distribution<double> gap_;
  /// How many of the two stretches have begun: first the ramp, then the window.
  int stretches_begun_ = 0;
  long left_in_stretch_ = 0;
  double scale_ = 0;
  double last_s_ = 0;
};

/// Returns a prompt of about `row`'s length, with a beginning that no prefix cache has seen.
/// `of_bytes` is for synthetic weights, which read a token for each byte.
std::string make_prompt(const WorkloadRow& row, bool of_bytes);

}  // namespace ecocompute
