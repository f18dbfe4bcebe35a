// How far a sweep has come, and how long the rest will take. It starts from each cell's forecast,
// and corrects all the forecasts by how the cells that have run compared with theirs.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/env.hpp"

namespace ecocompute {

/// Cells go by their names. A name that was never added is ignored.
class SweepProgress {
 public:
  /// The clock must outlive this.
  explicit SweepProgress(const Clock& clock) : clock_(&clock) {}

  /// Add the cells in the order in which they will start.
  void add(const std::string& cell, double expected_seconds);
  /// Starts the cell's time, or starts it again. A cell that was found running is not `is_timed`.
  void start(const std::string& cell, bool is_timed = true);
  /// Takes a running cell's own forecast, which has learnt from its runs so far.
  void report(const std::string& cell, double seconds_left);
  /// The cell waits to start again, as a job does that Slurm has requeued.
  void put_back(const std::string& cell);
  /// Only a cell that completed says how long the others will take.
  void finish(const std::string& cell, bool completed);

  bool has(const std::string& cell) const { return positions_.contains(cell); }
  bool is_running(const std::string& cell) const;
  std::size_t cells() const { return cells_.size(); }
  std::size_t finished_cells() const { return finished_cells_; }

  /// The share that is done, which never falls, and the time left with `at_once` cells at a time.
  Status status(std::string activity, int at_once);

 private:
  struct TimedCell {
    double expected_s = 0;
    /// It is set while the cell runs.
    std::optional<double> started_s;
    /// When the cell itself expects to end.
    std::optional<double> reported_end_s;
    bool is_timed = true;
    bool finished = false;
  };

  TimedCell* find_cell(const std::string& cell);
  /// How much of a running cell is done by its own forecast, or 0 if it has given none.
  double reported_share(const TimedCell& cell) const;
  /// The time that work has taken, divided by the time that was expected for it.
  double correction() const;
  double seconds_left(const TimedCell& running, double correction) const;

  const Clock* clock_;
  std::vector<TimedCell> cells_;
  std::map<std::string, std::size_t> positions_;
  std::size_t finished_cells_ = 0;
  /// These two are sums over the cells that were timed, and that completed.
  double taken_s_ = 0;
  double expected_s_ = 0;
  double share_done_ = 0;
};

}  // namespace ecocompute
