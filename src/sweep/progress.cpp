#include "sweep/progress.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

namespace ecocompute {
namespace {

/// A cell that has overrun its forecast is taken to need this share of its time so far again.
constexpr double kShareLeftWhenLate = 0.1;

/// The time until the last of some jobs ends, if each starts as soon as one of `at_once` places is
/// free. They start in the order given.
double seconds_for_all(const std::vector<double>& job_seconds, int at_once) {
  std::priority_queue<double, std::vector<double>, std::greater<>> ends_s;
  double last_end_s = 0;
  for (const double seconds : job_seconds) {
    double end_s = seconds;
    if (std::ssize(ends_s) >= std::max(1, at_once)) {
      end_s += ends_s.top();
      ends_s.pop();
    }
    ends_s.push(end_s);
    last_end_s = std::max(last_end_s, end_s);
  }
  return last_end_s;
}

}  // namespace

void SweepProgress::add(const std::string& cell, double expected_seconds) {
  if (positions_.try_emplace(cell, cells_.size()).second)
    cells_.push_back({.expected_s = expected_seconds});
}

SweepProgress::TimedCell* SweepProgress::find_cell(const std::string& cell) {
  const auto found = positions_.find(cell);
  if (found == positions_.end() || cells_[found->second].finished) return nullptr;
  return &cells_[found->second];
}

void SweepProgress::start(const std::string& cell, bool is_timed) {
  if (TimedCell* timed = find_cell(cell))
    *timed = {.expected_s = timed->expected_s, .started_s = clock_->now(), .is_timed = is_timed};
}

void SweepProgress::report(const std::string& cell, double seconds_left) {
  if (TimedCell* timed = find_cell(cell)) timed->reported_end_s = clock_->now() + seconds_left;
}

void SweepProgress::put_back(const std::string& cell) {
  if (TimedCell* timed = find_cell(cell)) *timed = {.expected_s = timed->expected_s};
}

void SweepProgress::finish(const std::string& cell, bool completed) {
  TimedCell* timed = find_cell(cell);
  if (timed == nullptr) return;
  if (completed && timed->started_s && timed->is_timed && timed->expected_s > 0) {
    taken_s_ += clock_->now() - *timed->started_s;
    expected_s_ += timed->expected_s;
  }
  *timed = {.expected_s = timed->expected_s, .finished = true};
  ++finished_cells_;
}

bool SweepProgress::is_running(const std::string& cell) const {
  const auto found = positions_.find(cell);
  return found != positions_.end() && cells_[found->second].started_s;
}

double SweepProgress::reported_share(const TimedCell& cell) const {
  if (!cell.started_s || !cell.reported_end_s || *cell.reported_end_s <= *cell.started_s) return 0;
  return std::min(1.0,
                  (clock_->now() - *cell.started_s) / (*cell.reported_end_s - *cell.started_s));
}

double SweepProgress::correction() const {
  double taken_s = taken_s_;
  double expected_s = expected_s_;
  for (const TimedCell& cell : cells_) {
    const double share = reported_share(cell);
    if (share == 0) continue;
    taken_s += clock_->now() - *cell.started_s;
    expected_s += share * cell.expected_s;
  }
  return expected_s > 0 ? taken_s / expected_s : 1;
}

/// A cell's own forecast starts as a mere guess, so it counts for more the further the cell is.
double SweepProgress::seconds_left(const TimedCell& running, double correction) const {
  const double now_s = clock_->now();
  const double spent_s = now_s - *running.started_s;
  const double by_others_s =
      std::max((correction * running.expected_s) - spent_s, kShareLeftWhenLate * spent_s);
  const double share = reported_share(running);
  const double by_itself_s = std::max(0.0, running.reported_end_s.value_or(now_s) - now_s);
  return (share * by_itself_s) + ((1 - share) * by_others_s);
}

Status SweepProgress::status(std::string activity, int at_once) {
  const double factor = correction();
  std::vector<double> running_s;
  std::vector<double> waiting_s;
  double all_s = 0;
  double done_s = 0;
  for (const TimedCell& cell : cells_) {
    all_s += cell.expected_s;
    if (cell.finished) {
      done_s += cell.expected_s;
    } else if (cell.started_s) {
      const double spent_s = clock_->now() - *cell.started_s;
      const double left_s = running_s.emplace_back(seconds_left(cell, factor));
      if (spent_s > 0) done_s += cell.expected_s * spent_s / (spent_s + left_s);
    } else {
      waiting_s.push_back(factor * cell.expected_s);
    }
  }
  if (all_s > 0) share_done_ = std::max(share_done_, done_s / all_s);
  const int places = std::max(at_once, static_cast<int>(running_s.size()));
  running_s.insert(running_s.end(), waiting_s.begin(), waiting_s.end());
  return {std::move(activity), share_done_, seconds_for_all(running_s, places)};
}

}  // namespace ecocompute
